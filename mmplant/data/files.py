"""Listing, reading and safely writing files."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from mmplant.errors import InputError

_LITTER = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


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
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _LITTER:
                continue
            if entry.is_dir():
                visit(entry.path, f"{prefix}{entry.name}/", (*parents, real))
            else:
                found.append(prefix + entry.name)

    visit(str(root), "", ())
    return sorted(found)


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


def spreadsheet_text(value: Any) -> Any:
    """A CSV cell that a spreadsheet will not run as a formula. Numbers pass through."""
    if isinstance(value, str) and (
        value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
    ):
        return "'" + value
    return value
