"""Count the photos that would be scored although the model has seen them."""

from collections.abc import Iterable
from pathlib import Path

from mmplant.data.dataset import Dataset, Photo, counted
from mmplant.data.files import relative
from mmplant.data.groups import components, content_links, name_links


def overlapping(photos: Iterable[Photo], others: Iterable[Photo]) -> list[Photo]:
    """Those of `photos` that share a group with any of `others`."""
    groups = {photo.group for photo in others}
    return [photo for photo in photos if photo.group in groups]


def apart(photos: Iterable[Photo], others: Iterable[Photo]) -> list[Photo]:
    groups = {photo.group for photo in others}
    return [photo for photo in photos if photo.group not in groups]


def held_out(dataset: Dataset) -> list[Photo]:
    return dataset.splits.get("val", []) + dataset.splits.get("test", [])


def leaked(dataset: Dataset) -> list[Photo]:
    """Validation and test photos that have a copy in train."""
    return overlapping(held_out(dataset), dataset.splits.get("train", []))


def seen_by(run: Dataset, photos: list[Photo], root: Path) -> set[Photo]:
    """Those of `photos`, below `root`, whose group holds a copy of what the run learned from."""
    if not photos:
        return set()
    train = run.trained
    count = len(train)
    links = content_links(train + photos)[0]
    # Names such as `1_jpg.rf.HASH` recur in unrelated sets, so they count only in related ones.
    if any((a < count) != (b < count) for a, b in links):
        names = [relative(photo.path, run.root) for photo in train]
        links += name_links(names + [relative(photo.path, root) for photo in photos])
    sources = components(count + len(photos), links)[count:]
    copies = (photo for photo, first in zip(photos, sources, strict=True) if first < count)
    return set(overlapping(photos, copies))


def note_near_twins(dataset: Dataset) -> None:
    train = dataset.splits.get("train", [])
    scenes = {photo.scene for photo in train}
    if twins := [photo for photo in apart(held_out(dataset), train) if photo.scene in scenes]:
        dataset.notes.append(
            f"Train has a near-identical shot, though no copy, of "
            f"{counted(len(twins), 'validation or test photo')}, such as {twins[0].path.name}. "
            "Scores will be higher than on new plants. `--resplit` keeps such shots together."
        )
