import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ImageOps

from mmplant.data.dataset import Photo
from mmplant.data.splits import (
    DataOptions,
    load_split,
    prepare_split,
    read_class_map,
    save_split,
    scoring_set,
)
from mmplant.data.stratify import stratify
from mmplant.errors import InputError

CLASSES = ("rust", "spot")


def prepare(disk, **options):
    return prepare_split(disk.root, DataOptions(**options))


def stems(dataset):
    return {split: {p.path.stem for p in photos} for split, photos in dataset.splits.items()}


def sizes(dataset):
    return [len(photos) for photos in dataset.splits.values()]


def plant_copy(disk, first, second, seed=0):
    disk.yolo(first, f"source{seed}", picture=disk.picture(seed))
    disk.yolo(second, f"mirror{seed}", picture=ImageOps.mirror(disk.picture(seed)))


def run_of(disk, **options):
    dataset, file = prepare(disk, **options), disk.root.parent / "run/split.json"
    save_split(dataset, file)
    return dataset, file


def test_copies_of_held_out_photos_leave_train_and_copies_of_test_leave_val(disk):
    disk.yolo_set(train=10, val=2, test=2)
    plant_copy(disk, "val", "train", 0)
    plant_copy(disk, "test", "val", 1)
    dataset = prepare(disk)
    assert sizes(dataset) == [10, 3, 3] and not dataset.leaking
    assert "Left out 1 training photo" in dataset.notes[0]
    kept = prepare(disk, keep_split=True)
    assert sizes(kept) == [11, 4, 3] and kept.leaking


def test_a_split_that_leaks_badly_is_made_anew_by_source_photo(disk):
    for source in range(20):
        for copy, split in enumerate(("train", "train", "val")):
            disk.yolo(split, f"p{source}_aug{copy}")
    dataset = prepare(disk)
    sources = [{name.split("_")[0] for name in names} for names in stems(dataset).values()]
    assert sizes(dataset) == [48, 6, 6] and sum(map(len, sources)) == 20


@pytest.mark.parametrize("config", ["", "train: train\nval: test\ntest: test\nnames: [rust, spot]"])
def test_validation_comes_from_train_and_never_from_test(disk, config):
    disk.yolo_set(train=18, test=4)
    disk.text("data.yaml", config)
    found = stems(prepare(disk))
    assert [len(names) for names in found.values()] == [16, 2, 4]
    assert all(name.startswith("train") for name in found["val"])


def test_a_new_split_follows_its_ratios_and_its_seed_wherever_the_set_lies(disk, tmp_path):
    disk.yolo_set(photos=40)
    first = prepare(disk, ratios=(7, 2, 1))
    assert sizes(first) == [28, 8, 4]
    assert stems(prepare(disk, ratios=(7, 2, 1), split_seed=1)) != stems(first)
    disk.root = disk.root.rename(tmp_path / "moved")
    assert stems(prepare(disk, ratios=(7, 2, 1))) == stems(first)


def test_folds_cover_train_and_val_once_and_keep_the_test_split(disk):
    disk.yolo_set(train=9, val=3, test=2)
    folds = [stems(prepare(disk, folds=3, fold=fold)) for fold in range(3)]
    assert len(set().union(*(fold["val"] for fold in folds))) == 12
    for fold in folds:
        assert (len(fold["train"]), len(fold["val"]), fold["test"]) == (8, 4, {"test0", "test1"})


def test_group_by_overrules_a_published_split(disk):
    for plant in range(10):
        disk.yolo("train", f"plant{plant}-a")
        disk.yolo("val", f"plant{plant}-b")
    found = stems(prepare(disk, group_by=r"plant\d+"))
    assert sum(len({name[:-1] for name in names}) for names in found.values()) == 10


def test_backgrounds_and_classes_can_be_left_out(disk):
    disk.yolo_set(train=4, val=2)
    dataset = prepare(disk, background=False, class_map={"rust": None, "Spot": "lesion"})
    assert (dataset.classes, sizes(dataset)) == (("lesion",), [2, 1])


@pytest.mark.parametrize(
    "options",
    [dict(ratios=(1,)), dict(ratios=(1, 0, 1)), dict(ratios=(1, -1)), dict(folds=1), dict(fold=1),
     dict(folds=9), dict(class_map={"typo": "rust"}), dict(group_by="photos")],
)  # fmt: skip
def test_impossible_options_are_refused(disk, options):
    disk.yolo_set(photos=4)
    with pytest.raises(InputError):
        prepare(disk, **options)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 20), st.lists(st.integers(0, 3), max_size=5)), max_size=60)
)
def test_stratify_keeps_groups_whole_and_fills_every_part(rows):
    rows = [*rows, (21, []), (22, [0]), (23, [0])]
    photos = [Photo(Path(), 1, 1, np.zeros((0, 4)), np.array(labels, int), g) for g, labels in rows]
    parts = stratify(photos, (8, 1, 1), 0)
    assert all(parts) and sum(map(len, parts)) == len(photos)
    assert sum(len({p.group for p in part}) for part in parts) == len(dict(rows))


def test_stratify_shares_out_the_instances_of_rare_classes():
    random = np.random.RandomState(0)
    labels = [random.choice(3, random.randint(1, 12), p=(0.9, 0.08, 0.02)) for _ in range(400)]
    photos = [Photo(Path(), 1, 1, np.zeros((0, 4)), row, i) for i, row in enumerate(labels)]
    parts = stratify(photos, (7, 2, 1), 0)
    counts = np.array([np.bincount(np.concatenate([p.labels for p in part])) for part in parts])
    assert np.abs(counts / counts.sum(0) - [[0.7], [0.2], [0.1]]).max() < 0.02


def test_the_split_file_gives_the_same_dataset_and_follows_a_move(disk, contents, tmp_path):
    disk.yolo_set(photos=10)
    dataset, file = run_of(disk)
    moved = disk.root.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="10 photos now missing"):
        load_split(file)
    loaded = load_split(file, moved)
    assert (contents(loaded), loaded.notes) == (contents(dataset), dataset.notes)
    assert stems(scoring_set(moved, CLASSES, None, file)) == {"test": stems(dataset)["test"]}
    file.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="upgrade"):
        load_split(file)


def test_scoring_matches_classes_by_name(disk, contents):
    disk.yolo_set(train=2, valid=2)
    dataset = scoring_set(disk.root, ("mould", "Spot", "rust"), ["valid"])
    assert [photo.labels.tolist() for photo in dataset.splits["val"]] == [[2], [1]]
    with pytest.raises(
        InputError, match=r"know 'spot'. It knows 'mould', 'rust'.*has 'rust', 'spot'"
    ):
        scoring_set(disk.root, ("mould", "rust"))
    mapped = scoring_set(disk.root, ("mould",), class_map={"spot": "mould", "rust": None})
    assert contents(mapped) == {
        "val": {"valid0.jpg": [], "valid1.jpg": [("mould", 10, 20, 50, 60)]}
    }
    with pytest.raises(InputError, match="no test split"):
        scoring_set(disk.root, CLASSES, ["test"])


def test_scoring_repeats_the_options_of_the_run(disk):
    disk.yolo_set(train=4, val=2)
    disk.photo("val/images/unlabelled.jpg")
    dataset, file = run_of(disk, unlabelled="background", class_map={"rust": "spot"})
    assert stems(scoring_set(disk.root, ("spot",), None, file))["val"] == stems(dataset)["val"]


def test_scoring_marks_leaks(disk):
    disk.yolo_set(train=10, val=2, test=2)
    plant_copy(disk, "test", "train")
    _, file = run_of(disk)
    assert not scoring_set(disk.root, CLASSES, ["val", "test"], file).leaking
    assert scoring_set(disk.root, CLASSES, ["train"], file).leaking
    _, file = run_of(disk, keep_split=True)
    assert scoring_set(disk.root, CLASSES, None, file).leaking


@pytest.mark.parametrize("added_to_the_same_set", [True, False])
def test_scoring_leaves_out_copies_of_what_was_trained_on(disk, tmp_path, added_to_the_same_set):
    disk.yolo_set(train=4, val=2)
    disk.yolo("train", "source", picture=disk.picture(0))
    _, file = run_of(disk)
    if not added_to_the_same_set:
        shutil.rmtree(disk.root)
        disk.root = tmp_path / "other"
    disk.yolo("test", "mirror", picture=ImageOps.mirror(disk.picture(0)))
    disk.yolo("test", "train0")
    dataset = scoring_set(disk.root, CLASSES, None, file)
    assert stems(dataset) == {"test": {"train0"}} and not dataset.leaking


def test_class_maps(disk):
    expected = {"leaf spot": "no", "weed": None}
    assert read_class_map("leaf spot=no, weed=") == expected
    assert read_class_map(["leaf spot=no", "weed="]) == expected
    assert read_class_map(disk.text("m.yaml", "leaf spot: no\nweed:")) == expected
    assert read_class_map(disk.text("m.csv", "old;new\r\nleaf spot;no\r\nweed;")) == expected
    with pytest.raises(InputError, match="OLD=NEW"):
        read_class_map("weed")


def test_photos_that_the_starting_weights_saw_are_never_held_out(disk):
    disk.yolo_set(train=40)
    first, _ = run_of(disk)
    reshuffled = prepare(disk, split_seed=1)
    assert stems(reshuffled)["test"] & stems(first)["train"]

    second = prepare_split(disk.root, DataOptions(split_seed=1), first)
    assert not (stems(second)["val"] | stems(second)["test"]) & stems(first)["train"]
    assert sum(sizes(second)) == 40
    assert min(sizes(second)) >= 2
    assert stems(prepare_split(disk.root, DataOptions(), first)) == stems(first)
    assert prepare_split(disk.root, DataOptions(split_seed=1, keep_split=True), first).leaking


def test_a_run_remembers_what_its_starting_weights_saw(disk, tmp_path_factory):
    disk.yolo_set(train=12, val=3)
    first, file = run_of(disk)
    old = shutil.copytree(disk.root, tmp_path_factory.mktemp("old") / "set")
    for photo in first.splits["train"][:10] + first.splits["val"][:2]:
        photo.path.unlink()
        next(disk.root.rglob(f"{photo.path.stem}.txt")).unlink()
    save_split(prepare_split(disk.root, DataOptions(), first), file)
    assert len(load_split(file).inherited) == 10
    assert sizes(scoring_set(old, CLASSES, ["val"], file)) == [3]
    for photo in first.splits["train"][:3]:
        for source in list(old.rglob(f"{photo.path.stem}.*")):
            source.rename(Path(str(source.parent).replace("train", "val"), source.name))
    assert sizes(scoring_set(old, CLASSES, ["val"], file)) == [3]


def test_a_kept_split_that_the_starting_weights_saw_is_scored_as_leaking(disk):
    disk.yolo_set(train=6, val=2)
    first, file = run_of(disk)
    for source in list(disk.root.rglob("train0.*")):
        source.rename(Path(str(source.parent).replace("train", "val"), source.name))
    save_split(prepare_split(disk.root, DataOptions(keep_split=True), first), file)
    assert scoring_set(disk.root, CLASSES, split_file=file).leaking


def test_results_inside_a_dataset_are_no_data(disk):
    disk.yolo_set(train=4, val=2)
    shutil.copytree(disk.root, disk.root.parent / "copy").rename(disk.root / "results")
    (disk.root / "results/predictions.json").write_text("[]")
    assert sizes(prepare(disk)) == [4, 2]
