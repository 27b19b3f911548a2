import pytest

from mmplant.data.read import read_dataset
from mmplant.data.write import write_dataset
from mmplant.errors import InputError


@pytest.mark.parametrize("splits", [("train", "val", "test"), ("plot1", "plot2")])
def test_conversions_round_trip(disk, contents, tmp_path, splits):
    disk.text("classes.txt", "unused\n1.10\n叶: no\n")
    for split in splits:
        disk.yolo(split, "0", "2 0.3 0.5 0.4 0.5\n1 0.51 0.52 0.033 0.044")
        disk.yolo(split, f"{split} empty", "")
        disk.photo(f"{split}/images/turned.png", orientation=6)
        disk.text(f"{split}/labels/turned.txt", "1 0.3 0.5 0.4 0.5")
    first = dataset = read_dataset(disk.root)
    for format in ("coco", "yolo"):
        write_dataset(dataset, tmp_path / format, format)
        dataset = read_dataset(tmp_path / format)
        assert (dataset.format, dataset.classes, dataset.problems) == (format, first.classes, [])
        assert contents(dataset) == contents(first)
        assert [p.digest for p in dataset.photos()] == [p.digest for p in first.photos()]


def test_photos_of_one_name_stay_apart_in_one_split(disk, tmp_path):
    for name in ("train/rust/0.jpg", "test/rust/0.jpg", "test/spot/0.jpg"):
        disk.photo(name)
    dataset = read_dataset(disk.root)
    dataset.splits = {"train": list(dataset.photos())}
    write_dataset(dataset, tmp_path / "out")
    written = {(p.digest, p.labels[0]) for p in read_dataset(tmp_path / "out").photos()}
    assert written == {(p.digest, p.labels[0]) for p in dataset.photos()}


def test_nothing_is_overwritten_or_put_inside_the_dataset(disk):
    dataset = read_dataset(disk.yolo_set(train=1))
    with pytest.raises(InputError, match="inside the dataset"):
        write_dataset(dataset, disk.root / "copy")
    with pytest.raises(InputError, match="not an empty folder"):
        write_dataset(dataset, disk.root.parent)
