import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmplant.data.formats.yolo import parse_row
from mmplant.data.read import read_dataset
from mmplant.errors import InputError

RUST, SPOT = ("rust", 10, 20, 50, 60), ("tâche", 50, 40, 100, 80)
ROWS = "0 0.3 0.5 0.4 0.5\n1.0 0.5 0.5 1 0.5 0.75 1\n"
EXPECTED = {"train": {"叶 1.JPG": [RUST, SPOT]}, "val": {"b.png": []}}


def write(disk, format):
    disk.photo("train/images/叶 1.JPG")
    disk.photo("valid/images/b.png")
    disk.text("__MACOSX/train/images/._b.png", "litter")
    if format == "yolo":
        disk.text("data.yaml", "train: ../train/images\nval: valid\\images\nnames: [rust, tâche]\n")
        disk.text("train/labels/叶 1.txt", ROWS)
        disk.text("valid/labels/b.txt", "")
    elif format == "coco":
        boxes = [(7, 10, 20, 40, 40), (9, 50, 40, 50, 40)]
        disk.coco("annotations/train2017.json", {"C:\\x\\叶 1.JPG": boxes}, {9: "tâche", 7: "rust"})
        disk.coco("valid/_annotations.coco.json", {"b.png": []}, {0: "leaves", 1: "tâche"})
    elif format == "voc":
        disk.voc("train/Annotations/叶 1.xml", [RUST, SPOT], filename="renamed since.jpg")
        disk.voc("valid/Annotations/b.xml", [], size=(0, 0))
    elif format == "labelme":
        shapes = [
            {"label": "rust", "shape_type": "circle", "points": [[30, 40], [30, 60]]},
            {"label": "tâche", "shape_type": "rectangle", "points": [[100, 80], [50, 40]]},
        ]
        disk.text("train/images/叶 1.json", json.dumps({"shapes": shapes}, ensure_ascii=False))
        disk.text("valid/images/b.json", '{"shapes": [],\n"imagePath": "..\\\\b.png"}')
    else:
        header = "filename,class,xmin,ymin,xmax,ymax\n"
        disk.text("train.csv", f"{header}叶 1.JPG,rust,10,20,50,60\n叶 1.JPG,tâche,50,40,100,80\n")
        disk.text("val.csv", f"{header}b.png,,,,,\n")
    suffixes = (".yaml", ".txt", ".json", ".xml", ".csv")
    return [file for file in disk.root.rglob("*") if file.suffix in suffixes]


FORMATS = ["yolo", "coco", "voc", "labelme", "csv"]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")]
)
def test_each_format_gives_the_same_dataset(disk, contents, format, encoding, end):
    for file in write(disk, format):
        file.write_bytes(file.read_text("utf-8").replace("\n", end).encode(encoding))
    dataset = read_dataset(disk.root)
    assert (dataset.format, dataset.classes, dataset.problems) == (format, ("rust", "tâche"), [])
    assert contents(dataset) == EXPECTED


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
def test_another_encoding_is_read_or_named(disk, contents, format, encoding):
    for file in write(disk, format):
        file.write_bytes(file.read_text("utf-8").encode(encoding))
    try:
        dataset = read_dataset(disk.root)
    except InputError as error:
        assert "UTF-8" in str(error)
    else:
        assert contents(dataset) == EXPECTED or "UTF-8" in dataset.problems[0].message


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\nFile Name;Label;X min;Y min;X max;Y max\n\na.jpg;rust;10,0;20;50;60\n;;;;;\n",
        'Plot 7,,\n,"image","xmin","ymin","xmax","ymax","class"\n0, "a.jpg", 10, 20,50,60,rust\n',
        "image_id\tlabel\tx1\ty1\tx2\ty2\na\trust\t0.1\t0.25\t0.5\t0.75\n",
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\nrust,10,20,40,40,a.jpg\n",
        "D:\\photos\\a.jpg,10,20,50,60,rust\n",
    ],
)
def test_csv_as_spreadsheets_and_tools_save_it(disk, contents, text):
    disk.photo("a.jpg")
    assert contents(read_dataset(disk.text("boxes.csv", text))) == {"all": {"a.jpg": [RUST]}}


@pytest.mark.parametrize("row", ['"1,050",60', "1.050,60"])
def test_csv_does_not_guess_at_thousands(disk, row):
    disk.photo("a.jpg")
    disk.text("b.csv", f"filename,class,xmin,ymin,xmax,ymax\na.jpg,rust,10,20,{row}\n")
    with pytest.raises(InputError, match=r"b\.csv, line 2: 1.050 could have a thousands"):
        read_dataset(disk.root)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("data.yaml", "names:\n  1: no\n  0: rust\n"),
        ("classes.txt", "rust \r\nno\r\n\r\n"),
        ("obj.names", "rust\nno"),
        ("Set Labels.txt", "0 : 'rust'\r\n1 : 'no'"),
    ],
)
def test_yolo_class_lists(disk, file, text):
    disk.text(file, text)
    disk.photo("images/a.jpg")
    disk.text("labels/a.txt", ROWS)
    assert read_dataset(disk.root).classes == ("rust", "no")


def test_each_split_may_number_its_classes_its_own_way(disk, contents):
    for split, names in (("train", "rust\nspot"), ("val", "Spot\nrust")):
        disk.photo(f"{split}/a.jpg")
        disk.text(f"{split}/a.txt", "0 0.3 0.5 0.4 0.5")
        disk.text(f"{split}/classes.txt", names)
    found = contents(read_dataset(disk.root))
    assert (found["train"]["a.jpg"][0][0], found["val"]["a.jpg"][0][0]) == ("rust", "spot")


@pytest.mark.parametrize(
    ("config", "text"),
    [
        ("data.yaml", "path: C:\\Users\\me\\set\ntrain: images/one\nval: images/two\ntest:\n"),
        ("data.yaml", "train: /content/set/images/one\nval: [images/two]\ntest: ../test/images\n"),
        ("data.yaml", "train: lists/1.txt\nval: lists/2.txt\n"),
        ("../configs/mine.yml", "path: ../set\ntrain: images/one\nval: images/two\n"),
        ("../configs/mine.yml", "path: ../set\ntrain: lists/1.txt\nval: lists/2.txt\n"),
    ],
)
def test_data_yaml_paths(disk, contents, config, text):
    for number, folder in enumerate(("one", "two"), 1):
        disk.photo(f"images/{folder}/0.jpg")
        disk.text(f"labels/{folder}/0.txt", ROWS if number == 1 else "")
        disk.text(f"lists/{number}.txt", f".\\images\\{folder}\\0.jpg\r\n")
    dataset = read_dataset(disk.text(config, f"{text}names: [rust, tâche]"))
    assert contents(dataset) == {"train": {"0.jpg": [RUST, SPOT]}, "val": {"0.jpg": []}}
    assert not dataset.problems and all(photo.path.is_file() for photo in dataset.photos())


def test_voc_image_sets(disk, contents):
    for name in "abc":
        disk.photo(f"VOC2007/JPEGImages/{name}.jpg")
        disk.voc(f"VOC2007/Annotations/{name}.xml", [RUST])
    for split, names in {"train": "a", "val": "b", "trainval": "a\nb", "test": "c"}.items():
        disk.text(f"VOC2007/ImageSets/Main/{split}.txt", names)
    found = contents(read_dataset(disk.root))
    assert found == {
        s: {f"{n}.jpg": [RUST]} for s, n in zip(("train", "val", "test"), "abc", strict=True)
    }


def test_names_match_across_unicode_forms(disk):
    disk.photo(unicodedata.normalize("NFD", "é.jpg"))
    disk.coco("all.json", {"é.jpg": [(1, 1, 1, 9, 9)]}, {1: "rust"})
    assert len(read_dataset(disk.root).splits["all"]) == 1


@pytest.mark.parametrize("folders", [("train", "test"), ("plot1", "plot2")])
def test_a_missing_photo_is_not_replaced_by_its_namesake(disk, folders):
    here, there = folders
    for name in (f"{here}/1.jpg", f"{there}/0.jpg"):
        disk.photo(name)
        disk.voc(name.replace("jpg", "xml"), [RUST])
    disk.voc(f"{here}/0.xml", [SPOT], filename="0.jpg")
    dataset = read_dataset(disk.root)
    assert dataset.classes == ("rust",)
    assert [(p.file.name, p.message) for p in dataset.problems] == [
        ("0.xml", "its photo 0.jpg is missing")
    ]


def test_a_set_published_in_two_formats_counts_once(disk):
    for name in "ab":
        photo = disk.yolo("YOLO/train", name)
        disk.path(f"COCO/train/{name}.jpg").write_bytes(photo.read_bytes())
    disk.coco("COCO/train.json", {f"{n}.jpg": [(1, 10, 20, 40, 40)] for n in "ab"}, {1: "rust"})
    assert len(read_dataset(disk.root).splits["train"]) == 2


@pytest.mark.parametrize(
    "pattern", ["top/{split}/{label}", "{label}/{split}", "{split}_set/{label}/p1"]
)
def test_class_folders(disk, contents, pattern):
    for split, label in (("Train", "rust"), ("Train", "mild"), ("validation", "rust")):
        disk.photo(pattern.format(split=split, label=label) + f"/{label}.jpg")
    disk.text("metadata.csv", "é,b\n", "cp1252")
    dataset = read_dataset(disk.root)
    assert (dataset.task, dataset.classes) == ("classification", ("mild", "rust"))
    assert contents(dataset)["val"] == {"rust.jpg": [("rust",)]}


def test_xml_entities_are_not_expanded(disk):
    disk.photo("a.jpg")
    text = '<!DOCTYPE a [<!ENTITY e "x">]><annotation><filename>&e;</filename></annotation>'
    for encoding in ("utf-8", "utf-16"):
        disk.text("a.xml", text, encoding)
        with pytest.raises(InputError, match="entities"):
            read_dataset(disk.root)


def test_a_broken_coco_file_stops_the_read(disk):
    file = next(file for file in write(disk, "coco") if "train" in file.name)
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"train2017\.json.*line \d+"):
        read_dataset(disk.root)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.floats(0, 1), min_size=4, max_size=4),
    st.sampled_from([(" ", "."), ("\t", ","), (";", ","), (",", "."), (", ", ".")]),
)
def test_yolo_rows_with_any_separator(values, style):
    x, y, w, h = values
    box = parse_row(
        style[0].join(["1", *(f"{v:.3f}".replace(".", style[1]) for v in values)]), {}, 1
    )
    assert box[1:5] == pytest.approx((x - w / 2, y - h / 2, x + w / 2, y + h / 2), abs=1e-3)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("0123456789 .,;-einfa#", max_size=30))
def test_any_yolo_row_gives_a_box_or_a_reason(text):
    try:
        box = parse_row(text, {0: "rust"}, 1)
    except ValueError as error:
        assert str(error)
    else:
        assert box is None or box.name == "rust"
