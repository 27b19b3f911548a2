"""Turn a dataset as found into train, val and test splits that do not leak."""

import math
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from mmplant.data.classes import class_counts, map_classes, read_class_map
from mmplant.data.dataset import Dataset, Photo, counted
from mmplant.data.files import absolute, relative
from mmplant.data.groups import group_photos
from mmplant.data.leaks import apart, held_out, leaked, note_near_twins, overlapping, seen_by
from mmplant.data.names import SPLIT_ORDER
from mmplant.data.read import read_dataset, require_sound
from mmplant.data.scoring import scoring_set
from mmplant.data.split_file import load_split, save_split
from mmplant.data.stratify import stratify
from mmplant.errors import InputError

__all__ = [
    "DataOptions",
    "load_split",
    "make_split",
    "prepare_split",
    "read_class_map",
    "save_split",
    "scoring_set",
]

DEFAULT_RATIOS = (8, 1, 1)
MAX_TRAINING_LOSS = 0.2


@dataclass(frozen=True)
class DataOptions:
    ratios: tuple[float, ...] | None = None  # train, val and test, for a split that is made
    resplit: bool = False  # even though one is published
    split_seed: int = 0
    folds: int | None = None
    fold: int = 0  # the one that validates
    group_by: str | None = None
    keep_split: bool = False
    unlabelled: Literal["skip", "background"] = "skip"  # photos with no label file
    background: bool = True  # False leaves out photos without boxes
    class_map: dict[str, str | None] | None = None

    def __post_init__(self) -> None:
        ratios = self.ratios or DEFAULT_RATIOS
        numbers = all(isinstance(r, int | float) and 0 <= r < math.inf for r in ratios)
        if not numbers or len(ratios) not in (2, 3) or not all(ratios[:2]):
            raise InputError("--ratios takes train:val or train:val:test, such as 7:2:1.")
        if self.folds is not None and self.folds < 2:
            raise InputError(f"--folds is {self.folds}. It must be 2 or more.")
        if not 0 <= self.fold < (self.folds or 1):
            raise InputError(f"--fold {self.fold} needs --folds above it: folds count from 0.")
        if self.unlabelled not in ("skip", "background"):
            raise InputError(f"`unlabelled` is {self.unlabelled!r}. Use 'skip' or 'background'.")


def prepare_split(data: Path, options: DataOptions, earlier: Dataset | None = None) -> Dataset:
    """Read and check `data`, and split it for training: `train`, `val` and maybe `test`.

    Args:
        earlier: The split of the run whose weights this one starts from.
    """
    dataset = read_dataset(data, options.unlabelled)
    require_sound(dataset)
    make_split(dataset, options, earlier)
    return dataset


def make_split(dataset: Dataset, options: DataOptions, earlier: Dataset | None = None) -> None:
    found = list(dataset.photos())
    group_photos(dataset.root, found, str(options.group_by) if options.group_by else None)
    if options.class_map:
        map_classes(dataset, options.class_map)
    if not options.background:
        _drop_backgrounds(dataset)
    splits = dataset.splits = {name: photos for name, photos in dataset.splits.items() if photos}
    if not any(len(photo.labels) for photo in dataset.photos()):
        raise InputError(f"{dataset.root} has nothing labelled to learn from.")
    if dataset.task == "classification" and len(dataset.classes) < 2:
        raise InputError(
            f"{dataset.root} has no box labels, and only the class folder {dataset.classes[0]!r}. "
            "Give the folder that holds a folder for each class."
        )

    published = "train" in splits and len(splits) > 1
    if options.folds and "test" in splits and published:
        splits["train"] = _distinct(splits["train"] + splits.pop("val", []))
    elif options.folds:
        published = False
    if published and options.keep_split:
        _keep(dataset)
    elif not published or options.resplit or not _mend(dataset, options):
        _split_anew(dataset, options)
    if not dataset.splits.get("val"):
        _take_validation(dataset, options)
    if earlier:
        _inherit(dataset, earlier, options)

    dataset.splits = {
        name: dataset.splits[name] for name in SPLIT_ORDER if dataset.splits.get(name)
    }
    note_near_twins(dataset)
    _note_absent_classes(dataset)
    dataset.options = asdict(options) | {
        "ratios": options.ratios and list(options.ratios),
        "group_by": options.group_by and str(options.group_by),
    }
    used = {photo.digest for photo in dataset.photos()}
    dataset.left_out = sorted({photo.digest for photo in found} - used)


def _drop_backgrounds(dataset: Dataset) -> None:
    if count := sum(not len(photo.labels) for photo in dataset.photos()):
        dataset.notes.append(f"Left out {counted(count, 'photo')} without boxes.")
        for photos in dataset.splits.values():
            photos[:] = [photo for photo in photos if len(photo.labels)]


def _keep(dataset: Dataset) -> None:
    shared = overlapping(dataset.splits.get("test", []), dataset.splits.get("val", []))
    if count := len({*leaked(dataset), *shared}):
        dataset.leaking = True
        dataset.notes.append(
            f"Kept the published split, which leaks: training or validation has a copy of "
            f"{counted(count, 'held-out photo')}. Results are marked as leaking."
        )


def _mend(dataset: Dataset, options: DataOptions) -> bool:
    """Take copies of held-out photos out of train, unless that costs too much of it."""
    splits, kin = dataset.splits, "a group with" if options.group_by else "a source photo with"
    train = apart(splits["train"], held_out(dataset))
    lost = len(splits["train"]) - len(train)
    if lost > MAX_TRAINING_LOSS * len(splits["train"]):
        dataset.notes.append(
            f"The published split leaks: {lost:,} of {len(splits['train']):,} training photos "
            f"share {kin} a validation or test photo. `--keep-split` keeps it all the same."
        )
        return False
    if lost:
        dataset.notes.append(
            f"Left out {counted(lost, 'training photo')} sharing {kin} a validation or test photo."
        )
    val = apart(splits.get("val", []), splits.get("test", []))
    if lost := len(splits.get("val", [])) - len(val):
        dataset.notes.append(
            f"Left out {counted(lost, 'validation photo')} sharing {kin} a test photo."
        )
    splits["train"], splits["val"] = train, val
    return True


def _split_anew(dataset: Dataset, options: DataOptions) -> None:
    photos = _distinct(list(dataset.photos()))
    if options.folds:
        dataset.splits = {"train": photos}
        return
    ratios = [ratio for ratio in options.ratios or DEFAULT_RATIOS if ratio]
    if _widen_groups(photos) == 2:
        ratios = ratios[:2]
    parts = _deal(dataset, photos, ratios, options)
    dataset.splits = dict(zip(SPLIT_ORDER, parts, strict=False))
    sizes = ", ".join(f"{len(part):,} {name}" for name, part in dataset.splits.items())
    dataset.notes.append(
        f"Made a new {':'.join(f'{ratio:g}' for ratio in ratios)} split by source photo, "
        f"with split seed {options.split_seed}: {sizes}."
    )


def _take_validation(dataset: Dataset, options: DataOptions) -> None:
    photos = dataset.splits["train"]
    _widen_groups(photos, fixed=overlapping(photos, held_out(dataset)))
    if options.folds:
        val = _deal(dataset, photos, [1] * options.folds, options)[options.fold]
        source = f"fold {options.fold} of {options.folds}"
    else:
        val = _deal(dataset, photos, list((options.ratios or DEFAULT_RATIOS)[:2]), options)[1]
        source = "taken from train"
    dataset.splits["train"], dataset.splits["val"] = apart(photos, val), val
    dataset.notes.append(
        f"Validation is {counted(len(val), 'photo')}, {source}, "
        f"with split seed {options.split_seed}."
    )


def _inherit(dataset: Dataset, earlier: Dataset, options: DataOptions) -> None:
    """Hold out only photos that the starting weights have not learned from."""
    splits = dataset.splits
    seen = seen_by(earlier, list(dataset.photos()), dataset.root)
    lost = {name: seen.intersection(splits.get(name, [])) for name in ("val", "test")}
    lost = {name: photos for name, photos in lost.items() if photos}
    count = counted(sum(map(len, lost.values())), "validation or test photo")
    if lost and options.keep_split:
        dataset.leaking = True
        dataset.notes.append(f"--weights has trained on {count}. Results are marked as leaking.")
    elif lost:
        fresh = [photo for photo in splits["train"] if photo not in seen]
        shares = [len(photos) for photos in lost.values()]
        shares.append(max(len(fresh) - sum(shares), 1))
        enough = len({photo.group for photo in fresh}) >= len(shares)
        parts = stratify(fresh, shares, options.split_seed) if enough else [[] for _ in shares]
        for name, part in zip(lost, parts, strict=False):
            splits["train"] = apart(splits["train"], part) + overlapping(splits[name], lost[name])
            splits[name] = apart(splits[name], lost[name]) + part
        dataset.notes.append(
            f"--weights has trained on {count}. They move to train, and "
            f"{counted(sum(map(len, parts[:-1])), 'photo')} that it has not seen take their place."
        )
        if not splits["val"]:
            raise InputError(
                f"--weights has trained on every validation photo of {dataset.root}. Add new "
                "photos, or use --keep-split, which marks the results as leaking."
            )
    digests = {photo.digest for photo in splits["train"]}
    dataset.inherited = [
        replace(photo, path=absolute(dataset.root, relative(photo.path, earlier.root)))
        for photo in earlier.trained
        if photo.digest not in digests
    ]


def _widen_groups(photos: list[Photo], fixed: list[Photo] | None = None) -> int:
    """Group near-identical shots too, and count the groups.

    A scene that takes up much of the set is a camera rig, not a burst, and is left as it is. So is
    one with a `fixed` photo, whose group number is shared with another split.
    """
    sizes = Counter(photo.scene for photo in photos)
    kept = {photo.scene for photo in fixed or []}
    first: dict[int, int] = {}
    for photo in photos:
        if sizes[photo.scene] <= len(photos) / 5 and photo.scene not in kept:
            photo.group = first.setdefault(photo.scene, photo.group)
    return len({photo.group for photo in photos})


def _deal(
    dataset: Dataset, photos: list[Photo], shares: list[float], options: DataOptions
) -> list[list[Photo]]:
    groups = len({photo.group for photo in photos})
    if groups < len(shares):
        cause = f"--group-by {options.group_by} makes" if options.group_by else "copies make"
        raise InputError(
            f"Cannot split {dataset.root} into {len(shares)} parts: {cause} its "
            f"{counted(len(photos), 'photo')} just {counted(groups, 'group')}. "
            "Add different photos."
        )
    return stratify(photos, shares, options.split_seed)


def _distinct(photos: list[Photo]) -> list[Photo]:
    return list({str(photo.path): photo for photo in photos}.values())


def _note_absent_classes(dataset: Dataset) -> None:
    counts = class_counts(dataset)
    for split, row in zip(dataset.splits, counts, strict=True):
        absent = [name for i, name in enumerate(dataset.classes) if counts[:, i].any() > row[i]]
        if absent:
            dataset.notes.append(f"The {split} split has no {', '.join(map(repr, absent))}.")
