"""The folder of a training run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mmplant.data.files import atomic_write
from mmplant.errors import InputError

FORMAT_VERSION = 1
BEST, LAST, CONFIG, SPLIT = "best.pth", "last.pth", "config.py", "split.json"
METRICS, HISTORY, MARKER = "metrics.json", "history.csv", "run.json"


def write_json(path: Path, value: Any) -> None:
    with atomic_write(path) as file:
        file.write(
            json.dumps(value, indent=1, ensure_ascii=False).encode(errors="backslashreplace")
        )


def write_metrics(folder: Path, metrics: dict[str, Any]) -> None:
    write_json(folder / METRICS, {"format_version": FORMAT_VERSION, **metrics})


def _numbered(parent: Path, name: str) -> Iterator[Path]:
    yield parent / name
    yield from (parent / f"{name}-{number}" for number in count(2))


def new_folder(parent: Path, name: str) -> Path:
    """Makes the first of NAME, NAME-2, NAME-3 and so on that does not exist."""
    parent.mkdir(parents=True, exist_ok=True)
    folders = _numbered(parent, name)
    while True:
        try:
            (folder := next(folders)).mkdir()
            return folder
        except FileExistsError:
            continue


@dataclass(frozen=True)
class Run:
    """A run folder. It can be passed wherever a path or a model is expected."""

    folder: Path

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def metrics(self) -> dict[str, Any]:
        """The best checkpoint's scores on the validation split."""
        return json.loads((self.folder / METRICS).read_bytes())

    @property
    def name(self) -> str:
        """The name of the config that it was started from."""
        marker = json.loads((self.folder / MARKER).read_bytes())
        if marker["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self.folder} was written by a newer mmplant. Upgrade mmplant.")
        return marker["name"]

    @property
    def started(self) -> bool:
        return (self.folder / MARKER).exists() and (self.folder / CONFIG).exists()

    @property
    def resume_point(self) -> Path | None:
        pointer = self.folder / "last_checkpoint"  # of MMEngine's own CheckpointHook
        last = self.folder / (Path(pointer.read_text().strip()).name if pointer.exists() else LAST)
        return last if last.exists() else None

    @classmethod
    def latest(cls, parent: Path, *names: str) -> "Run | None":
        markers = [file for file in parent.glob(f"*/{MARKER}") if cls(file.parent).name in names]
        return cls(max(markers, key=lambda file: file.stat().st_mtime).parent) if markers else None

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            # The loader's workers of a killed run hold the lock for a few seconds more.
            lock = FileLock(self.folder / ".lock").acquire(timeout=8)
        except Timeout:
            raise InputError(
                f"Another run is training in {self.folder}. Name a new --work-dir."
            ) from None
        with lock:
            for partial in self.folder.glob(".*.partial"):  # left by a run that was killed
                partial.unlink()
            yield

    def start(self, name: str, resume: bool) -> None:
        """Takes the folder for a new run, unless that would overwrite anything of worth."""
        ours = (self.folder / MARKER).exists()  # then it never finished an epoch, or has a .pth
        names = [METRICS] if ours else [METRICS, HISTORY, CONFIG, SPLIT]
        taken = [self.folder / name for name in names if (self.folder / name).exists()]
        taken += [
            file
            for file in self.folder.glob("*.pth")
            if not (ours and resume and file.name == BEST)
        ]
        if taken:
            raise InputError(
                f"{self.folder} already holds {taken[0].name}. Name a new --work-dir"
                + (", or add --resume to go on with that run." if self.resume_point else ".")
            )
        write_json(self.folder / MARKER, {"format_version": FORMAT_VERSION, "name": name})


def find_checkpoint(model: Path) -> Path:
    """A checkpoint as given, or a run folder's best."""
    if not model.is_dir():
        return model
    if not (model / BEST).exists():
        raise InputError(f"{model} holds no {BEST}. Give a run folder or a checkpoint file.")
    return model / BEST
