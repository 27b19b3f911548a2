"""A run's `split.json`: the photos and labels that it used, and where each one went."""

import base64
import json
from pathlib import Path

import numpy as np

from mmplant.data.dataset import Dataset, Photo, Problem, counted
from mmplant.data.files import FileError, absolute, atomic_write, read_file, relative
from mmplant.data.read import dataset_root
from mmplant.data.scan import Scan, scan_photos
from mmplant.errors import InputError

VERSION = 1
_PLAIN = ("task", "notes", "leaking", "format", "source", "unlabelled", "options", "left_out")


def save_split(dataset: Dataset, file: Path) -> None:
    root = dataset.root
    document = {
        "format_version": VERSION,
        "root": str(root),
        "classes": dataset.classes,
        **{key: getattr(dataset, key) for key in _PLAIN},
        "problems": [(relative(p.file, root), p.message, p.line) for p in dataset.problems],
        "splits": {
            split: [
                {
                    "image": relative(photo.path, root),
                    "width": photo.width,
                    "height": photo.height,
                    "boxes": photo.boxes.tolist(),
                    "labels": photo.labels.tolist(),
                    "group": int(photo.group),
                    "digest": photo.digest,
                    "fingerprint": base64.b64encode(photo.fingerprint).decode(),
                }
                for photo in photos
            ]
            for split, photos in {**dataset.splits, "inherited": dataset.inherited}.items()
            if photos
        },
    }
    with atomic_write(file) as output:
        output.write(json.dumps(document, separators=(",", ":")).encode())


def load_split(file: Path, data: Path | None = None) -> Dataset:
    """The dataset as it was saved. `data` is its place now, if it has moved."""
    dataset = parse_split(file, dataset_root(data) if data else None)
    digests = {relative(photo.path, dataset.root): photo.digest for photo in dataset.photos()}
    scans = scan_photos(dataset.root, list(digests))
    changed = [n for n, s in scans.items() if not isinstance(s, Scan) or s.digest != digests[n]]
    if changed:
        raise InputError(
            f"{file} lists {counted(len(changed), 'photo')} now missing or changed, such as "
            f"{dataset.root / changed[0]}. If the dataset has moved, give its place with --data."
        )
    return dataset


def parse_split(file: Path, root: Path | None = None) -> Dataset:
    """The saved dataset, whether or not its photos are still there."""
    try:
        document = json.loads(read_file(file))
        if document["format_version"] > VERSION:
            raise FileError(file, "a later mmplant wrote it; upgrade mmplant")
        root = root or Path(document["root"])
        splits = {
            split: [
                Photo(
                    absolute(root, record["image"]),
                    record["width"],
                    record["height"],
                    np.array(record["boxes"], np.float32).reshape(-1, 4),
                    np.array(record["labels"], np.int64),
                    group=record["group"],
                    scene=record["group"],
                    digest=record["digest"],
                    fingerprint=base64.b64decode(record["fingerprint"]),
                )
                for record in records
            ]
            for split, records in document["splits"].items()
        }
        return Dataset(
            root=root,
            classes=tuple(document["classes"]),
            inherited=splits.pop("inherited", []),
            splits=splits,
            problems=[Problem(root / name, *rest) for name, *rest in document["problems"]],
            **{key: document[key] for key in _PLAIN},
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FileError(file, "it is damaged, or is not a run's split.json") from error
