import csv
import shutil
from xml.etree import ElementTree

import pytest

from mmplant.data.check import check
from mmplant.data.read import read_dataset
from mmplant.data.splits import DataOptions, prepare_split


@pytest.mark.parametrize(
    ("name", "classes", "counts", "leaks"),
    [
        ("tomato-lesions", 7, [(645, 2124), (61, 196), (31, 119)], 0),
        ("rice-lesions", 3, [(545, 2061), (47, 195), (107, 434)], 57),
        ("plantdoc-tomato", 8, [(69, 192)], 0),
        ("beans", 3, [(1034, 1034), (128, 128)], 0),
        ("pepper", 2, [(401, 401)], 0),
    ],
)
def test_counts_and_leaks(real_data, name, classes, counts, leaks):
    report = check(read_dataset(real_data / name))
    assert [(split["images"], split["instances"]) for split in report["splits"].values()] == counts
    assert (len(report["classes"]), report["leaks"], report["problems"]) == (classes, leaks, [])
    if name == "pepper":
        assert report["groups"] == 401


def copy_layout(source, disk):
    for file in source.rglob("*.*"):
        shutil.copyfile(file, disk.path(file.relative_to(source)))


def test_tomato_village_layout(real_data, disk):
    copy_layout(real_data / "layouts/Tomato-Village", disk)
    photos = {f.parents[1] / f"images/{f.stem}.jpg" for f in disk.root.glob("*/*/*/*")}
    for photo in photos:
        disk.photo(photo, disk.picture(size=(640, 640)))
    dataset = read_dataset(disk.root)
    assert len(list(dataset.photos())) == len(photos) and not dataset.problems
    assert (len(dataset.classes), dataset.classes[3]) == (8, "Leaf Miner")
    photo = next(p for p in dataset.photos() if p.path.stem == "IMG20220323081648")
    assert photo.boxes[0].tolist() == pytest.approx([1, 31, 55, 96]) and photo.labels[0] == 7
    splits = prepare_split(disk.root, DataOptions()).splits
    sources = [{p.path.stem.split("_aug")[0] for p in photos} for photos in splits.values()]
    assert sum(map(len, sources)) == len(set().union(*sources)) == 7


def test_plantdoc_layout(real_data, disk, contents):
    copy_layout(real_data / "layouts/PlantDoc", disk)
    for file in list(disk.root.glob("*/*.xml")):
        size = ElementTree.parse(file).find("size")
        size = tuple(int(size.findtext(side)) or 600 for side in ("width", "height"))
        disk.photo(file.with_suffix(".jpg"), disk.picture(size=size))
    with (disk.root / "test_labels.EXCERPT.csv").open() as file:
        only_listed = next(row[0] for row in csv.reader(file) if "," in row[0])
    disk.photo(f"TEST/{only_listed}", disk.picture(size=(420, 378)))
    dataset = read_dataset(disk.root)
    found = contents(dataset)
    assert (len(found["train"]), len(found["test"]), check(dataset)["leaks"]) == (5, 9, 0)
    assert found["test"][only_listed] == [("Corn Gray leaf spot", 6, 2, 420, 331)]
    assert found["train"]["0.jpg"] != found["test"]["0.jpg"]
    assert [problem.line for problem in dataset.problems] == [4, 10]
