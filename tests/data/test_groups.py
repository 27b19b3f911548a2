import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance

from mmplant.data.groups import components, group_photos, name_links
from mmplant.data.read import read_dataset
from mmplant.errors import InputError


def grouped(root, rule=None, key="group"):
    photos = list(read_dataset(root).photos())
    group_photos(root, photos, rule)
    groups = {}
    for photo in photos:
        groups.setdefault(getattr(photo, key), []).append(photo.path.stem)
    return sorted(groups.values())


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["train/a.jpg", "val/a_aug1.jpg", "val/a_01_aug1.jpg", "train/a_01.jpg"], [0, 0, 2, 2]),
        (["train/images/a_JPG.rf.1f.jpg", "valid/images/a_JPG.rf.2e.jpg", "test/b.jpg"], [0, 0, 2]),
        (["train/0.jpg", "test/0.jpg", "train/0_aug1.jpg"], [0, 1, 0]),
        (["train/rust/1_aug1.jpg", "train/spot/1_aug2.jpg", "val/rust/1_aug3.jpg"], [0, 1, 0]),
        (["plot_aug_2021.jpg", "plot_aug_2022.jpg"], [0, 1]),
    ],
)
def test_copies_by_name(names, expected):
    assert components(len(names), name_links(names)) == expected


def test_copies_by_content(disk):
    picture = disk.picture(0, (403, 301))
    copies = [picture, picture.resize((150, 150)), picture.convert("L")]
    copies += [picture.transpose(way) for way in Image.Transpose]
    copies += [ImageEnhance.Brightness(picture).enhance(gain) for gain in (0.5, 1.4)]
    for index, copy in enumerate(copies):
        disk.photo(f"rust/copy{index}.jpg", copy)
    disk.photo("rust/copy-turned.jpg", picture.resize((803, 601)), orientation=7)
    for index in range(20):
        disk.photo(f"spot/other{index}.jpg")
    assert [len(group) for group in grouped(disk.root)] == [13] + [1] * 20


def test_a_second_shot_is_the_same_scene_but_no_copy(disk):
    picture = disk.picture(0, (408, 300))
    disk.photo("rust/a.jpg", picture.crop((0, 0, 400, 300)))
    disk.photo("spot/b.jpg", picture.crop((4, 0, 404, 300)))
    assert grouped(disk.root) == [["a"], ["b"]]
    assert grouped(disk.root, key="scene") == [["a", "b"]]


def test_like_leaves_on_one_background_are_not_copies(disk):
    random = np.random.RandomState(0)
    for index in range(40):
        picture = Image.new("RGB", (256, 256), (200, 200, 200))
        draw = ImageDraw.Draw(picture)
        draw.ellipse((30, 50, 226, 206), (60, 150, 60))
        for x, y in random.randint((60, 80), (180, 160), (4, 2)):
            draw.ellipse((x, y, x + 16, y + 16), (100, 60, 20))
        disk.photo(f"rust/{index}.jpg", picture)
        disk.photo(f"spot/plain{index}.png", Image.new("L", (9, 9), index))
    assert len(grouped(disk.root)) == 80


@pytest.mark.parametrize("rule", ["folder", "folder:2", r"^(p\d)", r"p\d", "groups.csv"])
def test_group_by(disk, rule):
    names = ["rust/one/p1a", "spot/one/p1b", "rust/two/p2a"]
    for name in names:
        disk.photo(f"train/{name}.jpg")
    table = disk.text(
        "../groups.csv", "\ufeffphoto;plant\r\np1a.jpg;1\r\nspot\\one\\p1b.jpg;1\r\np2a;2"
    )
    assert grouped(disk.root, str(table) if "csv" in rule else rule) == [["p1a", "p1b"], ["p2a"]]


@pytest.mark.parametrize(
    ("rule", "message"), [("folder:3", "rust/a.jpg"), ("z", "1 photo"), ("(", "regular")]
)
def test_a_rule_must_cover_every_photo(disk, rule, message):
    disk.photo("rust/a.jpg")
    with pytest.raises(InputError, match=message):
        grouped(disk.root, rule)
