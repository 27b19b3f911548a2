"""Reads and writes videos, a frame at a time."""

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import count, takewhile
from pathlib import Path

import cv2
import numpy as np

from mmplant.data.files import FileError
from mmplant.errors import InputError
from mmplant.inference.threads import map_ahead

SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".3gp", ".mpg", ".mpeg", ".mts")

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # we report a damaged video ourselves


def is_video(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES


def _name(file: Path) -> str:
    name = str(file.absolute())  # so that FFmpeg cannot take it for an address
    if name != name.encode(errors="replace").decode():  # OpenCV would crash
        raise FileError(file, "a video's path has to be UTF-8; rename it")
    return name


def _open(file: Path) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(_name(file), cv2.CAP_FFMPEG)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    return capture


def probe(file: Path) -> tuple[int, float]:
    """The number of frames and the frames a second that the file declares."""
    try:
        capture = _open(file)
    except FileError:  # reading it will say so
        return 1, 1
    frames, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    return max(int(frames), 1), rate if rate > 0 else 25


def read_frames(file: Path, every: int) -> Iterator[tuple[np.ndarray, int, float]]:
    """Upright BGR pixels, the frame's number from 0, and its time in seconds."""
    capture, seen = _open(file), 0

    def read(number: int) -> tuple[np.ndarray, int, float] | None:
        nonlocal seen
        while seen <= number and capture.grab():
            seen += 1
        whole, pixels = capture.retrieve() if seen > number else (False, np.empty(0))
        time = round(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 3)
        return (pixels, number, time) if whole else None

    with closing(map_ahead(read, count(0, every), workers=1, window=4)) as frames:  # type: ignore[type-var]
        yield from takewhile(bool, frames)  # type: ignore[misc]
    declared = capture.get(cv2.CAP_PROP_FRAME_COUNT)
    if not seen:
        raise FileError(file, "it is not a video, or it is damaged")
    if seen < 0.9 * declared:  # some formats only estimate their length
        raise FileError(file, f"it ends after {seen} of its {declared:.0f} frames")


def start_video(file: Path, rate: float, size: tuple[int, int]) -> cv2.VideoWriter:
    file.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(
        _name(file), cv2.VideoWriter.fourcc(*"mp4v"), round(rate, 2) or 1, size
    )
    if not writer.isOpened():
        raise InputError(f"Cannot write {file}. Add --no-draw to get the tables alone.")
    return writer
