"""Unpack an archive without trusting it."""

import os
import re
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mmplant.errors import InputError

MAX_FILES = 1_000_000
MAX_GROWTH = 100  # Photos hardly compress.


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], Any]


def unpack(archive: Path, out: Path, keep: str, origin: str) -> bool:
    """Write the regular files whose path contains `keep`. False if it is not a zip or tar file."""
    try:
        if tarfile.is_tarfile(archive):
            with tarfile.open(archive) as tar:
                files = [m for m in tar if m.isfile()]
                members = [_Member(m.name, m.size, partial(tar.extractfile, m)) for m in files]
                _write(members, archive, out, keep, origin)
        elif zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                members = [
                    _Member(m.filename, m.file_size, partial(zipped.open, m))
                    for m in zipped.infolist()
                    if not m.is_dir() and not stat.S_ISLNK(m.external_attr >> 16)
                ]
                _write(members, archive, out, keep, origin)
        else:
            return False
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError) as error:
        archive.unlink()
        raise InputError(f"The archive from {origin} is damaged ({error}). Try again.") from error
    return True


def _write(members: list[_Member], archive: Path, out: Path, keep: str, origin: str) -> None:
    members = [member for member in members if keep in member.name] or members
    paths = [[p for p in re.split(r"[/\\]", m.name) if p not in ("", ".")] for m in members]
    for member, parts in zip(members, paths, strict=True):
        if not parts or ".." in parts or re.match(r"[/\\]|[A-Za-z]:", member.name):
            raise InputError(
                f"Refused {origin}: it would write outside its folder ({member.name})."
            )
    size = sum(member.size for member in members)
    if len(members) > MAX_FILES or size > MAX_GROWTH * max(archive.stat().st_size, 10**6):
        raise InputError(f"Refused {origin}: it unpacks to far more than a dataset of its size.")
    if size > shutil.disk_usage(archive).free:
        raise InputError(f"Unpacking {origin} needs {size / 1e9:.1f} GB. Free some disk space.")
    # GitHub wraps a repository in a folder that is named after the commit.
    wrapped = len({parts[0] for parts in paths}) == 1 and all(len(parts) > 1 for parts in paths)
    for member, parts in zip(members, paths, strict=True):
        name = "/".join(parts[1:] if wrapped else parts)
        if os.name == "nt":  # PlantDoc's names hold `?`.
            name = re.sub(r'[<>:"|?*]', "_", name)
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        with member.open() as source, (out / name).open("wb") as target:
            shutil.copyfileobj(source, target)
