"""The user's cache folder. Everything in it is plain JSON, and can be deleted at any time."""

import hashlib
import json
import logging
import os
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from mmplant.data.files import atomic_write

_VERSION = 2  # Raise it when scanning or matching gives other results.


def cache_dir() -> Path:
    return Path(os.environ.get("MMPLANT_CACHE") or user_cache_path("mmplant")).expanduser()


def load(kind: str, key: str) -> Any:
    """What was stored under the key, or None."""
    try:
        return json.loads(_file(kind, key).read_bytes())
    except (OSError, ValueError):
        return None


def store(kind: str, key: str, value: Any) -> None:
    try:
        with atomic_write(_file(kind, key)) as file:
            file.write(json.dumps(value, separators=(",", ":")).encode())
    except OSError as error:
        logging.getLogger("mmplant").warning(
            "Cannot write to the cache in %s (%s). Set MMPLANT_CACHE for a quicker start.",
            cache_dir(),
            error.strerror,
        )


def _file(kind: str, key: str) -> Path:
    return (
        cache_dir() / f"{kind}-v{_VERSION}" / f"{hashlib.sha1(os.fsencode(key)).hexdigest()}.json"
    )
