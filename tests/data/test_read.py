import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from mmplant.data import scan
from mmplant.data.boxes import place
from mmplant.data.formats.tree import Box
from mmplant.data.photos import read_photo
from mmplant.data.read import read_dataset, require_sound
from mmplant.errors import InputError


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("frame", ["stored", "upright", "stored, doubled", "stored, unstated"])
def test_boxes_land_on_the_pixels_of_a_turned_photo(disk, orientation, frame):
    picture = Image.new("L", (100, 60))
    picture.paste(255, (70, 10, 90, 20))
    file = disk.photo("a.png", picture, orientation)
    if frame == "upright":
        picture = ImageOps.exif_transpose(Image.open(file))
    if "doubled" in frame:
        picture = picture.resize((200, 120), Image.Resampling.NEAREST)
    disk.voc(
        "a.xml", [("rust", *picture.getbbox())], (0, 0) if "unstated" in frame else picture.size
    )
    (photo,) = read_dataset(disk.root).photos()
    assert (photo.width, photo.height) == (60, 100)
    assert photo.boxes.tolist() == [list(Image.fromarray(read_photo(file)[0]).getbbox())]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.floats(-50, 150) | st.floats(), min_size=4, max_size=4), st.integers(1, 8))
def test_a_placed_box_is_inside_the_photo(corners, turn):
    try:
        x1, y1, x2, y2 = place(Box("rust", *corners, 1), (100, 60, turn), 300, 500)
    except ValueError as error:
        assert "box" in str(error)
    else:
        assert 0 <= x1 < x2 <= 300 and 0 <= y1 < y2 <= 500


def test_faults_are_named_left_out_and_counted(disk, contents):
    disk.yolo_set(train=8)
    rows = ["0 0.9 0.5 0.3 0.5", "0 0.5 0.5 0 0.1", "0 .5 .5", "9 .5 .5 .1 .1", "0 50 40 9 9"]
    disk.yolo("train", "rows", "\n".join([*rows, "0 1.5 .5 .2 .2", "0 nan .5 .2 .2"]))
    disk.yolo("train", "hopeless", "rust")
    disk.yolo("train", "corrupt").write_bytes(b"\xff\xd8 not a photo")
    disk.yolo("train", "missing").unlink()
    dataset = read_dataset(disk.root)
    assert contents(dataset)["train"]["rows.jpg"] == [("rust", 75, 20, 100, 60)]
    assert len(dataset.splits["train"]) == 9
    assert {(p.file.name, p.line) for p in dataset.problems} == {
        *(("rows.txt", line) for line in range(2, 8)),
        *[("hopeless.txt", 1), ("corrupt.jpg", None), ("missing.txt", None)],
    }
    assert "Left out 3 photos and 7 boxes because of faults." in dataset.notes
    require_sound(dataset)


def test_many_faults_stop_the_run(disk):
    for file in sorted(disk.yolo_set(train=30).glob("train/images/*"))[:11]:
        file.write_bytes(b"")
    with pytest.raises(InputError, match=r"(?s)too many faults.*train0\.jpg: the file is empty"):
        require_sound(read_dataset(disk.root))


def test_a_stated_size_of_another_shape_is_a_fault(disk):
    disk.photo("a.jpg")
    disk.voc("a.xml", [("rust", 1, 1, 9, 9)], size=(80, 100))
    with pytest.raises(InputError, match="80x100, but the photo is 100x80"):
        read_dataset(disk.root)


def test_unlabelled_photos_are_skipped_unless_asked_for(disk):
    disk.yolo("train", "empty", "")
    disk.photo("train/images/unlabelled.jpg")
    dataset = read_dataset(disk.root)
    assert (len(dataset.splits["train"]), dataset.unlabelled) == (1, 1)
    assert len(read_dataset(disk.root, "background").splits["train"]) == 2


def test_the_cache_decodes_only_changed_files_and_leaves_the_dataset_alone(disk, monkeypatch):
    disk.yolo_set(train=3)
    file = disk.photo("train/images/b.bmp")
    disk.text("train/labels/b.txt", "")
    before = sorted(disk.root.rglob("*"))
    read_dataset(disk.root)
    stat, decoded, real = file.stat(), [], scan._scan
    monkeypatch.setattr(scan, "_scan", lambda path: decoded.append(path) or real(path))
    disk.photo("train/images/b.bmp", disk.picture(size=(80, 100)))
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    disk.text("train/labels/b.txt", "1 0.5 0.5 1 1")
    photo = read_dataset(disk.root).splits["train"][0]
    assert decoded == [file] and file.stat().st_size == stat.st_size
    assert np.array_equal(photo.boxes, [[0, 0, 80, 100]])
    assert sorted(disk.root.rglob("*")) == before


def test_a_cache_that_cannot_be_written_is_no_obstacle(disk, monkeypatch):
    monkeypatch.setenv("MMPLANT_CACHE", str(disk.text("../a file", "")))
    assert len(read_dataset(disk.yolo_set(train=2)).splits["train"]) == 2
