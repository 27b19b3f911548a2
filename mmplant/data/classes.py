"""Rename, merge and drop classes, and match them by name to a model's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmplant.data.dataset import Dataset, counted
from mmplant.data.files import FileError
from mmplant.data.names import loose, plain
from mmplant.data.tables import read_rows, read_yaml
from mmplant.errors import InputError
from mmplant.paths import CONFIGS

MAPPINGS = CONFIGS / "_base_/mappings"

ClassMap = Mapping[str, str | None]


def read_class_map(text_or_file: str | Path | Sequence[str]) -> dict[str, str | None]:
    """`OLD=NEW,OLD=` pairs, or a YAML or two-column CSV file. An empty NEW drops the class."""
    if not isinstance(text_or_file, str | Path):
        return {old: new for item in text_or_file for old, new in read_class_map(item).items()}
    text, file = str(text_or_file), Path(text_or_file)
    if file.suffix.lower() in (".yaml", ".yml", ".json"):
        table = read_yaml(file)
        if not isinstance(table, dict) or not all(isinstance(new, str) for new in table.values()):
            raise FileError(file, "each line must be `OLD: NEW`, or `OLD:` to drop a class")
        pairs = [(old, "" if new in ("null", "~") else new) for old, new in table.items()]
    elif file.suffix.lower() in (".csv", ".tsv"):
        rows = [[*row, ""] for _, row in read_rows(file, lambda row: len(row) > 1)]
        pairs = [(row[0], row[1]) for row in rows if row[0].lower() not in ("old", "from")]
    else:
        items = text.split(",") if text.count("=") > 1 else [text]
        if not all("=" in item for item in items):
            raise InputError(f"--class-map {text}: give OLD=NEW pairs, or a YAML or CSV file.")
        pairs = [(old, new) for old, _, new in (item.partition("=") for item in items)]
    return {plain(old.strip()): plain(new.strip()) or None for old, new in pairs}


def find_class_map(given: Any) -> ClassMap | None:
    """A mapping as it is, or from names of shipped ones, files or `OLD=NEW` pairs."""
    if given is None or isinstance(given, Mapping):
        return given
    if isinstance(given, list | tuple):
        parts = [find_class_map(x) if isinstance(x, str | Path) else dict([x]) for x in given]
        return {old: new for part in parts for old, new in (part or {}).items()}
    shipped, text = {file.stem: file for file in MAPPINGS.glob("*.yml")}, str(given)
    if text not in shipped and not {"=", "."} & set(text):
        raise InputError(
            f"--class-map {text}: give OLD=NEW pairs, a YAML or CSV file, or one of these names: "
            f"{', '.join(shipped)}."
        )
    return read_class_map(shipped.get(text, text))


def map_classes(dataset: Dataset, class_map: ClassMap) -> None:
    """Rename the dataset's own classes."""
    if unknown := [old for old in class_map if _find(old, dataset.classes) is None]:
        raise InputError(
            f"The class map names {_quoted(unknown)}, but {dataset.root} has "
            f"{_quoted(dataset.classes)}."
        )
    names = _mapped(dataset.classes, class_map)
    match_classes(dataset, list(dict.fromkeys(name for name in names if name)), class_map)


def match_classes(dataset: Dataset, classes: Sequence[str], class_map: ClassMap) -> None:
    """Renumber the dataset's labels, by name, into `classes`."""
    names = _mapped(dataset.classes, class_map)
    ids = [_find(name, classes) if name else None for name in names]
    counts = class_counts(dataset).sum(0)
    present = [index for index, count in enumerate(counts) if count and ids[index] is None]
    if unknown := [name for index in present if (name := names[index])]:
        raise InputError(
            f"The model does not know {_quoted(unknown)}. It knows {_quoted(classes)}; "
            f"{dataset.root} has {_quoted(dataset.classes)}. Rename a class with "
            f"--class-map '{unknown[0]}=NEW', or leave it out with --class-map '{unknown[0]}='."
        )
    detection = dataset.task == "detection"
    for index in present:
        amount = counted(counts[index], "box" if detection else "photo")
        dataset.notes.append(f"Left out the class {dataset.classes[index]!r}: {amount}.")
    lookup = np.array([-1 if index is None else index for index in ids], np.int64)
    for split, photos in dataset.splits.items():
        dataset.splits[split] = []
        for photo in photos:
            labels = lookup[photo.labels]
            kept = labels >= 0
            if detection or kept.all():
                boxes = photo.boxes[kept] if detection else photo.boxes
                dataset.splits[split].append(replace(photo, boxes=boxes, labels=labels[kept]))
    dataset.classes = tuple(classes)


def class_counts(dataset: Dataset) -> np.ndarray:
    """Instances as (splits, classes)."""
    counts = np.zeros((len(dataset.splits), len(dataset.classes)), np.int64)
    for row, photos in zip(counts, dataset.splits.values(), strict=True):
        if photos:
            row += np.bincount(np.concatenate([p.labels for p in photos]), minlength=len(row))
    return counts


def _mapped(names: Sequence[str], class_map: ClassMap) -> list[str | None]:
    olds = list(class_map)
    return [name if (i := _find(name, olds)) is None else class_map[olds[i]] for name in names]


def _find(name: str, names: Sequence[str]) -> int | None:
    if name in names:
        return names.index(name)
    alike = [index for index, other in enumerate(names) if loose(other) == loose(name)]
    return alike[0] if len(alike) == 1 else None


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))
