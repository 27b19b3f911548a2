"""Choose the photos that a model may fairly be scored on."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from mmplant.data.classes import ClassMap, match_classes
from mmplant.data.dataset import Dataset, Photo, counted
from mmplant.data.files import relative
from mmplant.data.groups import group_photos
from mmplant.data.leaks import overlapping, seen_by
from mmplant.data.names import SPLIT_ORDER, split_alias
from mmplant.data.read import read_dataset, require_sound
from mmplant.data.split_file import parse_split
from mmplant.errors import InputError


def scoring_set(
    data: Path,
    classes: Sequence[str],
    splits: Sequence[str] | None = None,
    split_file: Path | None = None,
    class_map: ClassMap | None = None,
    unlabelled: str = "skip",
    trained: Collection[str] = (),
) -> Dataset:
    """The chosen splits of `data`, with labels numbered as in `classes`, the model's.

    With the run's `split_file`, its own dataset is split as it was for training, and any other
    loses its copies of the photos that the run trained on. Labels always come from `data`.
    Without it, only the files with the `trained` digests, and their copies here, are left out.
    """
    dataset = read_dataset(data, unlabelled)
    run = parse_split(split_file) if split_file else None
    own = run is not None and _is_source(dataset, run)
    if run and own and run.options.get("unlabelled") == "background" != unlabelled:
        dataset = read_dataset(data, "background")
    require_sound(dataset)
    group_photos(dataset.root, list(dataset.photos()))
    new = list(dataset.photos())
    if run and own:
        new = _restore(dataset, run)
        class_map = {**(run.options.get("class_map") or {}), **(class_map or {})}
    train = dataset.splits.get("train", [])
    digests = set(() if run else trained)
    known = set(overlapping(new, (photo for photo in new if photo.digest in digests)))
    dataset.splits = {name: dataset.splits[name] for name in _choose(dataset, splits)}

    if run:
        scored = set(dataset.photos())
        _drop(dataset, seen_by(run, [photo for photo in new if photo in scored], dataset.root))
    else:
        _drop(dataset, known.intersection(dataset.photos()))
        dataset.notes.append(
            "The model has no split.json, so it may have trained on edited copies of these photos."
        )
    if own or not run:
        seen = set(overlapping(dataset.photos(), train))
        if run and run.inherited and run.leaking:
            seen.update(seen_by(run, list(dataset.photos()), dataset.root))
        if run and "test" in dataset.splits:
            chosen_on = run.splits.get("val", [])
            seen.update(overlapping(dataset.splits["test"], chosen_on))
        dataset.leaking = bool(seen) and (own or "train" in dataset.splits)
        if seen:
            dataset.notes.append(
                f"{counted(len(seen), 'scored photo')} of this set also stand, or have a copy, in "
                "its training data."
            )
    match_classes(dataset, classes, class_map or {})
    if not any(dataset.splits.values()):
        raise InputError(" ".join([f"Nothing in {data} is left to score.", *dataset.notes]))
    return dataset


def _is_source(dataset: Dataset, run: Dataset) -> bool:
    """Whether the run was made from this dataset, wherever it lies now."""
    digests = {photo.digest for photo in dataset.photos()}
    # Its unlabelled photos are not among those read.
    kept = [
        [p.digest in digests for p in photos if len(p.labels)] for photos in run.splits.values()
    ]
    return all(2 * sum(found) >= len(found) for found in kept) and any(map(any, kept))


def _restore(dataset: Dataset, run: Dataset) -> list[Photo]:
    """Split as the run did. Returns the photos added since, which stay in their own split."""
    by_name: dict[tuple[str, str], Photo] = {}
    by_digest: dict[str, Photo] = {}
    for photo in dataset.photos():
        by_name[relative(photo.path, dataset.root), photo.digest] = photo
        by_digest[photo.digest] = photo
    splits: dict[str, list[Photo]] = {name: [] for name in SPLIT_ORDER}
    missing = 0
    for split, stored in run.splits.items():
        for old in stored:
            now = by_name.get((relative(old.path, run.root), old.digest), by_digest.get(old.digest))
            if now:
                splits[split].append(replace(now, group=old.group))
            missing += now is None and split != "train"
    known = {photo.digest for photo in run.photos()}.union(run.left_out)
    offset = 1 + max(photo.group for photo in run.photos())
    added, unused = [], 0
    for split, photos in dataset.splits.items():
        new = [replace(p, group=p.group + offset) for p in photos if p.digest not in known]
        if split in ("val", "test"):
            splits[split] += new
            added += new
        else:
            unused += len(new)
    dataset.splits = {name: photos for name, photos in splits.items() if photos}
    dataset.notes.append("Used the split that the run was trained with.")
    for count, what in (
        (missing, "Held out by the run, but now missing or changed"),
        (len(added), "Added to the validation and test splits since the run"),
        (unused, "Added since the run, and not scored"),
    ):
        if count:
            dataset.notes.append(f"{what}: {counted(count, 'photo')}.")
    return added


def _choose(dataset: Dataset, wanted: Sequence[str] | None) -> list[str]:
    have = list(dataset.splits)
    if not wanted:
        return [next(name for name in ("test", "val", "all", "train") if name in have)]
    names = [split_alias(name) or name.lower() for name in wanted]
    if "all" in names:
        return have
    if absent := [name for name in names if name not in have]:
        raise InputError(f"{dataset.root} has no {absent[0]} split. It has: {', '.join(have)}.")
    return list(dict.fromkeys(names))


def _drop(dataset: Dataset, trained: set[Photo]) -> None:
    if trained:
        for kept in dataset.splits.values():
            kept[:] = [photo for photo in kept if photo not in trained]
        dataset.notes.append(
            f"Left out {counted(len(trained), 'photo')} that the run trained on, or on a copy of."
        )
