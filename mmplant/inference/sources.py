"""Turns what a user gives (files, folders, videos, bytes, arrays) into single photos."""

import os
from collections.abc import Iterable, Iterator, Sized
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmplant.data.files import walk
from mmplant.data.photos import PHOTO_SUFFIXES
from mmplant.errors import InputError
from mmplant.inference import video

PREDICTIONS, DRAWN = "predictions.json", "drawn"


class Source(NamedTuple):
    """One photo under a name: a file, its bytes, upright BGR pixels, or why there are none."""

    name: str
    data: Path | bytes | np.ndarray | InputError
    frame: int | None = None
    time: float | None = None


PhotoLike = str | os.PathLike | bytes | np.ndarray | Source
Photos = PhotoLike | Iterable[PhotoLike]


def find_media(path: Path) -> list[Path]:
    """A file as given, or the photos and videos below a folder, less those that we drew."""
    if not path.is_dir():
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a photo, a video or a folder of them.")
        return [path]
    names = walk(path)
    results = [name for name in names if name.rpartition("/")[2] == PREDICTIONS]
    ours = tuple(f"{name.removesuffix(PREDICTIONS)}{DRAWN}/" for name in results)
    return [
        path / name
        for name in names
        if name.lower().endswith(PHOTO_SUFFIXES + video.SUFFIXES) and not name.startswith(ours)
    ]


def name_photos(photos: Photos) -> Iterable[Source]:
    """A list for a list, so that a mistake in it shows at once. Videos are still whole."""
    single = isinstance(photos, PhotoLike) and getattr(photos, "ndim", 3) <= 3
    many: Iterable = photos if isinstance(photos, Iterable) and not single else [photos]
    named = (source for index, photo in enumerate(many) for source in _named(photo, index))
    return list(named) if isinstance(many, Sized) else named


def _named(photo: object, index: int) -> list[Source]:
    if isinstance(photo, str | os.PathLike):
        return [Source(str(file), file) for file in find_media(Path(photo).expanduser())]
    if isinstance(photo, Source):
        return [photo]
    if isinstance(photo, bytes) or (
        isinstance(photo, np.ndarray)
        and (photo.dtype, photo.shape[2:]) == (np.uint8, (3,))
        and photo.size
    ):
        return [Source(str(index), photo)]
    raise InputError(
        f"Photo {index} is not a path, a file's bytes, or a (height, width, 3) uint8 BGR array."
    )


def split_videos(sources: Iterable[Source], every: int) -> Iterator[Source]:
    for source in sources:
        if not (isinstance(source.data, Path) and video.is_video(source.data)):
            yield source
            continue
        try:
            for frame in video.read_frames(source.data, every):
                yield Source(source.name, *frame)
        except InputError as error:
            yield Source(source.name, error)
