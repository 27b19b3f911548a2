"""The user's cache folder."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    return Path(os.environ.get("MMPLANT_CACHE") or user_cache_path("mmplant")).expanduser()
