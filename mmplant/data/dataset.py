"""The one in-memory type that every format is read into."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

Task = Literal["detection", "classification"]


@dataclass(eq=False, slots=True)
class Photo:
    """One photo and its labels, in pixels of the upright photo."""

    path: Path
    width: int
    height: int
    boxes: np.ndarray  # float32 (N, 4) xyxy; (0, 4) for classification
    labels: np.ndarray  # int64 (N,); (1,) for classification
    group: int = 0  # shared by copies of one source photo, and by one --group-by group
    scene: int = 0  # the group, widened by near-identical shots such as a burst
    digest: str = ""  # of the file's bytes
    fingerprint: bytes = b""  # of what the photo shows; see copies.py


class Problem(NamedTuple):
    """A photo, box or row that was left out."""

    file: Path
    message: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.message}"


@dataclass(eq=False)
class Dataset:
    """Photos by split: `train`, `val` and `test`, or `all` when there are none."""

    root: Path
    task: Task
    classes: tuple[str, ...]
    splits: dict[str, list[Photo]]
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    leaking: bool = False
    format: str = ""
    unlabelled: int = 0  # photos with no label file
    too_faulty: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # those that the split was made with
    left_out: list[str] = field(default_factory=list)  # digests of sound photos in no split
    source: str = ""  # the YAML, COCO or CSV file that was given in place of the folder
    inherited: list[Photo] = field(default_factory=list)  # that only the starting weights saw

    @property
    def trained(self) -> list[Photo]:
        """Every photo that a run on this split has learned from."""
        return self.splits["train"] + self.inherited

    def photos(self) -> Iterator[Photo]:
        for photos in self.splits.values():
            yield from photos


def counted(number: int, noun: str) -> str:
    """'1 photo', '2,000 boxes'."""
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun[-1] in 'sx' else 's'}"
