"""Decode each photo once, and remember what was seen until the file changes."""

import base64
import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from mmplant.data import cache
from mmplant.data.copies import SOURCE_SIDE, fingerprint
from mmplant.data.files import FileError, read_file
from mmplant.data.photos import decode

_BATCH = 32


class Scan(NamedTuple):
    width: int
    height: int
    orientation: int
    digest: str
    fingerprint: bytes


def scan_photos(root: Path, names: Sequence[str]) -> dict[str, Scan | str]:
    """For each path relative to `root`, its scan or the reason why it cannot be read."""
    known: dict[str, list[Any]] = cache.load("photos", str(root)) or {}
    results: dict[str, Scan | str] = {}
    stamps: dict[str, str] = {}
    for name in names:
        try:
            stat = os.stat(f"{root}/{name}")  # noqa: PTH116
        except OSError as error:
            results[name] = str(error.strerror).lower()
            continue
        # The change time also moves when a tool puts the old modification time back.
        stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        row = known.get(name)
        if row and row[0] == stamp:
            results[name] = Scan(row[1], row[2], row[3], row[4], base64.b64decode(row[5]))
        else:
            stamps[name] = stamp
    if not stamps:
        return results

    todo = list(stamps)
    batches = [todo[start : start + _BATCH] for start in range(0, len(todo), _BATCH)]
    pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
    bar = tqdm(total=len(todo), desc="Reading photos", unit="photo", delay=1, disable=None)
    changed = False
    try:
        scanned = pool.map(lambda batch: [_scan(root / name) for name in batch], batches)
        for batch, scans in zip(batches, scanned, strict=True):
            for name, scan in zip(batch, scans, strict=True):
                results[name] = scan
                if isinstance(scan, Scan):
                    text = base64.b64encode(scan.fingerprint).decode()
                    known[name], changed = [stamps[name], *scan[:4], text], True
            bar.update(len(batch))
    finally:  # An interrupted scan keeps its work.
        pool.shutdown(cancel_futures=True)
        bar.close()
        if changed:
            cache.store("photos", str(root), known)
    return results


def _scan(path: Path) -> Scan | str:
    try:
        data = read_file(path)
        # A reduced decode still reads every byte of a JPEG, so it finds the damaged ones.
        photo = decode(data, path, SOURCE_SIDE, longest=False)
    except FileError as error:
        return error.reason
    digest = hashlib.sha256(data).hexdigest()[:24]
    return Scan(*photo.size, photo.orientation, digest, fingerprint(photo))
