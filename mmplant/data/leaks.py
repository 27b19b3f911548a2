"""Count the photos that would be scored although the model has seen them."""

from collections.abc import Iterable

from mmplant.data.dataset import Dataset, Photo, counted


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


def note_near_twins(dataset: Dataset) -> None:
    train = dataset.splits.get("train", [])
    scenes = {photo.scene for photo in train}
    if twins := [photo for photo in apart(held_out(dataset), train) if photo.scene in scenes]:
        dataset.notes.append(
            f"Train has a near-identical shot, though no copy, of "
            f"{counted(len(twins), 'validation or test photo')}, such as {twins[0].path.name}. "
            "Scores will be higher than on new plants. `--resplit` keeps such shots together."
        )
