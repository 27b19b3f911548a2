"""The files of a dataset, and how an annotation finds its photo among them.

Paths are POSIX strings relative to the dataset's root.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mmplant.data.dataset import Problem
from mmplant.data.files import FileError
from mmplant.data.names import is_role, parse_folder, parts_of, plain
from mmplant.data.photos import PHOTO_SUFFIXES


class Box(NamedTuple):
    name: str
    x1: float
    y1: float
    x2: float
    y2: float
    where: int | str  # a line, or a phrase such as "annotation 7"


@dataclass(slots=True)
class Entry:
    """What an annotation file says about one photo."""

    photo: str
    file: str
    boxes: list[Box] = field(default_factory=list)
    size: tuple[float, float] | None = None  # as stated
    fractions: bool = False  # boxes are in widths and heights of the upright photo
    split: str | None = None  # where the annotation, not the photo's folder, tells
    bad_rows: int = 0
    label: str | None = None  # of the whole photo


class Tree:
    def __init__(self, root: Path, files: Iterable[str]) -> None:
        self.root = root
        self.photos: list[str] = []
        self.files: defaultdict[str, list[str]] = defaultdict(list)  # the rest, by suffix
        for file in files:
            suffix = parts_of(file)[2]
            (self.photos if suffix in PHOTO_SUFFIXES else self.files[suffix]).append(file)
        self.labelled: set[str] = set()  # photos that an earlier format has dealt with
        self.declared: list[list[str]] = []  # lists of class names
        self.problems: list[Problem] = []
        self.notes: list[str] = []
        self.lost_photos = 0
        self.lost_boxes = 0

    def lose_photo(self, file: str, message: str, line: int | None = None) -> None:
        self.problems.append(Problem(self.root / file, message, line))
        self.lost_photos += 1

    def lose_box(self, entry: Entry, where: int | str, message: str) -> None:
        if isinstance(where, int):
            self.problems.append(Problem(self.root / entry.file, message, where))
        else:
            self.problems.append(Problem(self.root / entry.file, f"{where}: {message}"))
        entry.bad_rows += 1
        self.lost_boxes += 1

    def find(self, name: str, file: str, split: str | None, line: int | None = None) -> str | None:
        """The photo that `file` calls `name`. One that is missing or ambiguous is reported."""
        found = self.matches(name, file, split)
        if len(found) == 1:
            return found[0]
        if found:
            message = f"{name} could be {found[0]} or {found[1]}; add its folder to the name"
        else:
            message = f"the photo {name} is missing"
        self.lose_photo(file, message, line)
        return None

    def matches(self, name: str, file: str, split: str | None) -> list[str]:
        """Photos that fit a path that may have been written on another machine."""
        name, folder = name.strip().replace("\\", "/"), parts_of(file)[0]
        beside = posixpath.normpath(posixpath.join(folder, name))
        if beside in self._photo_set:
            return [beside]
        parts = plain(name).casefold().split("/")
        # `plot1/1.jpg` may not fall back on `plot2/1.jpg`.
        least = 2 if len(parts) > 1 and parts[-2] in self._folder_names else 1
        tails = ("/".join(parts[start:]) for start in range(len(parts) - least + 1))
        found = next((self._tails[tail] for tail in tails if tail in self._tails), [])
        if not found and len(parts) == 1:
            found = self._stems.get(parts[0], [])
        if split in self._splits and least == 1:  # `0.jpg` may be another photo in each split
            found = [photo for photo in found if split_of(photo) in (split, None)]
        if len(found) < 2:
            outside = not found and "\0" not in name and name.lower().endswith(PHOTO_SUFFIXES)
            if outside and beside.startswith("../") and (self.root / beside).is_file():
                return [beside]
            return found
        place = parse_folder(folder)[1]
        scores = [
            (split_of(p) == split, parse_folder(parts_of(p)[0])[1] == place, f"/{p}".endswith(name))
            for p in found
        ]
        return _nearest(_best(found, scores), folder)

    def sidecars(
        self, files: Iterable[str], read: Callable[[str], Entry | None]
    ) -> Iterator[Entry]:
        """Entries from files that each label the photo of the same name.

        `read` gives an entry whose `photo` is the name stated in the file, if any, or None for a
        file that is not a label file.
        """
        paired = [(file, self.twins(file)) for file in files]
        taken = set(self.labelled)
        # A file beside its photo has the first claim on it.
        for file, twins in sorted(paired, key=lambda pair: not pair[1]):
            if twins and taken.issuperset(twins):
                continue
            try:
                entry = read(file)
            except FileError as error:
                if twins or self._namesakes(file):
                    self.lose_photo(file, error.reason)
                    self.labelled.update(twins)
                continue
            if entry is None:
                continue
            stated = entry.photo.replace("\\", "/").rpartition("/")[2]
            found = twins or self._namesakes(file)
            if not found and stated:
                found = self.matches(entry.photo, file, split_of(file))
            if not twins and found and self.labelled.issuperset(found):
                continue
            found = [photo for photo in found if photo not in taken]
            if len(found) > 1:
                found = [p for p in found if f"/{p}".endswith(f"/{stated}")] or found
            if len(found) == 1:
                entry.photo, entry.split = found[0], split_of(found[0]) or split_of(file)
                taken.add(entry.photo)
                yield entry
            elif found:
                self.lose_photo(file, f"it could label {found[0]} or {found[1]}; rename one")
            else:
                self.lose_photo(file, f"its photo {stated or parts_of(file)[1]} is missing")

    def twins(self, file: str) -> list[str]:
        """Photos of the same name, beside `file` or in a parallel folder such as `images`."""
        folder, stem, _ = parts_of(file)
        found = self._places.get((parse_folder(folder), plain(stem).casefold()), [])
        if len(found) > 1:
            found = [photo for photo in found if parts_of(photo)[1] == stem] or found
            found = _nearest(found, folder)
        return found

    def _namesakes(self, file: str) -> list[str]:
        folder, stem, _ = parts_of(file)
        if parse_folder(folder) in self._photo_places and folder:
            return []  # Its photo would have been there.
        return self.matches(stem, file, split_of(file))

    @cached_property
    def _photo_set(self) -> set[str]:
        return set(self.photos)

    @cached_property
    def _photo_places(self) -> set[tuple[str | None, tuple[str, ...]]]:
        places = {parse_folder(parts_of(photo)[0]) for photo in self.photos}
        return places - {(None, ())}

    @cached_property
    def _splits(self) -> set[str]:
        return {split for split, _ in self._photo_places if split}

    @cached_property
    def _folder_names(self) -> set[str]:
        folders = {parts_of(photo)[0].rpartition("/")[2] for photo in self.photos}
        return {plain(name).casefold() for name in folders if name and not is_role(name)}

    @cached_property
    def _places(self) -> dict[tuple[object, str], list[str]]:
        index = defaultdict(list)
        for photo in self.photos:
            folder, stem, suffix = parts_of(photo)
            place, stem = parse_folder(folder), plain(stem).casefold()
            index[place, stem].append(photo)
            index[place, stem + suffix].append(photo)  # leaf.jpg.xml
        return dict(index)  # type: ignore[arg-type]

    @cached_property
    def _stems(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for photo in self.photos:
            index[plain(parts_of(photo)[1]).casefold()].append(photo)
        return dict(index)

    @cached_property
    def _tails(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for photo in self.photos:
            parts = plain(photo).casefold().split("/")
            for start in range(len(parts)):
                index["/".join(parts[start:])].append(photo)
        return dict(index)


def _best(photos: list[str], scores: list) -> list[str]:
    best = max(scores)
    return [photo for photo, score in zip(photos, scores, strict=True) if score == best]


def _nearest(photos: list[str], folder: str) -> list[str]:
    """Those in `folder`, or else those that share the most parent folders with it."""
    folders = [parts_of(photo)[0] for photo in photos]
    return _best(photos, [(f == folder, len(posixpath.commonpath([f, folder]))) for f in folders])


def split_of(path: str) -> str | None:
    return parse_folder(path.rpartition("/")[0])[0]


def stated_size(width: object, height: object) -> tuple[float, float] | None:
    """None where a tool wrote 0 or nothing."""
    try:
        size = float(width), float(height)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return None
    return size if all(0 < side < 1e9 for side in size) else None


def bounds(xs: list[float], ys: list[float]) -> tuple[float, float, float, float]:
    # min and max would pass over a NaN, which has to reach the check of the box.
    spoiled = 0 * (sum(xs) + sum(ys))
    return min(xs) + spoiled, min(ys), max(xs), max(ys)
