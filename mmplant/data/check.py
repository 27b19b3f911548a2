"""Describe a dataset as found: its counts, faults and leaks."""

from typing import Any

from mmplant.data.classes import class_counts
from mmplant.data.dataset import Dataset, counted
from mmplant.data.groups import group_photos
from mmplant.data.leaks import leaked, note_near_twins, overlapping


def check(dataset: Dataset, group_by: str | None = None) -> dict[str, Any]:
    """What `mmplant data check --json` prints."""
    photos = list(dataset.photos())
    group_photos(dataset.root, photos, group_by)
    note_near_twins(dataset)
    if shared := overlapping(dataset.splits.get("test", []), dataset.splits.get("val", [])):
        dataset.notes.append(f"Validation has a copy of {counted(len(shared), 'test photo')}.")
    if dataset.too_faulty:
        dataset.notes.append("There are too many faults to train or test on this dataset.")
    leaks = leaked(dataset)
    in_train = {photo.group: photo for photo in dataset.splits.get("train", [])}
    return {
        "task": dataset.task,
        "format": dataset.format,
        "classes": list(dataset.classes),
        "splits": {
            name: {
                "images": len(found),
                "instances": int(counts.sum()),
                "backgrounds": sum(not len(photo.labels) for photo in found),
                "per_class": dict(zip(dataset.classes, counts.tolist(), strict=True)),
            }
            for (name, found), counts in zip(
                dataset.splits.items(), class_counts(dataset), strict=True
            )
        },
        "groups": len({photo.group for photo in photos}),
        "unlabelled": dataset.unlabelled,
        "leaks": len(leaks),
        "leaked": [{"file": str(p.path), "copy": str(in_train[p.group].path)} for p in leaks],
        "problems": [
            {
                "file": str(file),
                "line": line,
                "message": f"line {line}: {message}" if line else message,
            }
            for file, message, line in dataset.problems
        ],
        "notes": dataset.notes,
    }
