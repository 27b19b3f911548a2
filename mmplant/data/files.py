"""Listing, reading and safely writing files."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from mmplant.errors import InputError

MAX_BYTES = 1_000_000_000
_OUR_RESULTS = {"run.json", "predictions.json", "report.json", "study.json"}
_LITTER = {
    "__MACOSX",
    "__pycache__",
    "@eaDir",
    "work_dirs",
    "$RECYCLE.BIN",
    "System Volume Information",
}


class FileError(InputError):
    """A file that cannot be used, with the reason kept apart for a list of problems."""

    def __init__(self, source: Path | str | bytes, reason: str) -> None:
        self.source = "the photo" if isinstance(source, bytes) else source
        self.reason = reason
        super().__init__(self.source, reason)

    def __str__(self) -> str:
        return f"Cannot read {self.source}: {self.reason}."


def walk(root: Path) -> list[str]:
    """Sorted POSIX paths, relative to `root`, of the files below it. Hidden files are skipped."""
    found: list[str] = []

    def visit(folder: str, prefix: str, parents: tuple[str, ...]) -> None:
        real = os.path.realpath(folder)
        if real in parents:  # a link back to a folder above
            return
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            raise InputError(f"Cannot list {folder}: {error.strerror}.") from error
        if parents and any(entry.name in _OUR_RESULTS for entry in entries):
            return  # its figures and drawn photos are no data
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _LITTER:
                continue
            if entry.is_dir():
                visit(entry.path, f"{prefix}{entry.name}/", (*parents, real))
            elif entry.is_file() or entry.is_symlink():
                found.append(prefix + entry.name)

    visit(str(root), "", ())
    return sorted(found)


def read_file(path: Path | str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise FileError(path, f"it is over the limit of {MAX_BYTES // 10**9} GB a file")
            return file.read()
    except OSError as error:
        raise FileError(path, str(error.strerror).lower()) from error


def read_text(path: Path | str) -> str:
    try:
        text = read_file(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise FileError(path, "it is not UTF-8 text; save it with the UTF-8 encoding")
    return text


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a binary file that becomes `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder. Name a new one.")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose contents appear in `folder` only if all goes well."""
    require_empty(folder)
    partial = folder / f".{secrets.token_hex(8)}.partial"
    try:
        partial.mkdir(parents=True)
        yield partial
        for child in list(partial.iterdir()):
            child.rename(folder / child.name)
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def require_outside(folder: Path, root: Path) -> None:
    if folder.resolve().is_relative_to(root.resolve()):
        raise InputError(f"{folder} is inside the dataset {root}. Name a folder outside it.")


def spreadsheet_text(value: Any) -> Any:
    """A CSV cell that a spreadsheet will not run as a formula. Numbers pass through."""
    if isinstance(value, str) and (
        value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
    ):
        return "'" + value
    return value


def relative(path: Path, root: Path) -> str:
    """`path` from `root`, with forward slashes."""
    text, prefix = str(path), f"{root}{os.sep}"
    text = text[len(prefix) :] if text.startswith(prefix) else os.path.relpath(text, root)
    return text.replace(os.sep, "/")


def absolute(root: Path, name: str) -> Path:
    """The inverse of `relative`."""
    return Path(os.path.normpath(root / name)) if name.startswith("..") else root / name
