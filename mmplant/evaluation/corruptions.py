"""Graded faults of field photos. None moves anything, so the labels still hold."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

_GAMMA = 2.2


def _motion_blur(pixels: np.ndarray, percent: float, rng: np.random.Generator) -> np.ndarray:
    length, angle = max(pixels.shape[:2]) * percent / 100, rng.uniform(0, np.pi)
    reach = int(length / 2) + 1
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    streak = (length / 2 + 0.5 - abs(along)).clip(0, 1) * (1 - abs(across)).clip(0, 1)
    return cv2.filter2D(pixels, -1, streak / streak.sum())


def _expose(pixels: np.ndarray, stops: float, _: np.random.Generator) -> np.ndarray:
    return cv2.convertScaleAbs(pixels, alpha=2 ** (stops / _GAMMA))


def _shadow(pixels: np.ndarray, percent: float, rng: np.random.Generator) -> np.ndarray:
    height, width = pixels.shape[:2]
    angle, (left, top) = rng.uniform(0, 2 * np.pi), rng.uniform(0.35, 0.65, 2)
    y, x = np.ogrid[:height, :width]
    depth = (x - left * width) * np.cos(angle) + (y - top * height) * np.sin(angle)
    shade = (depth / (0.02 * max(height, width)) + 0.5).clip(0, 1)  # with a soft edge
    gain = (1 - shade * percent / 100).astype(np.float32) ** (1 / _GAMMA)
    return cv2.convertScaleAbs(pixels * gain[..., None])


def _jpeg(pixels: np.ndarray, quality: float, _: np.random.Generator) -> np.ndarray:
    encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


class Corruption(NamedTuple):
    apply: Callable[[np.ndarray, float, np.random.Generator], np.ndarray]
    unit: str
    levels: tuple[int, ...]  # mildest first


CORRUPTIONS = {
    "motion blur": Corruption(_motion_blur, "% of the longer side", (1, 2, 4)),
    "over-exposure": Corruption(_expose, "stops", (1, 2, 3)),
    "under-exposure": Corruption(_expose, "stops", (-1, -2, -4)),
    "shadow": Corruption(_shadow, "% of light lost", (50, 75, 90)),
    "JPEG compression": Corruption(_jpeg, "quality", (50, 20, 8)),
}


def corrupt(pixels: np.ndarray, kind: str, level: float, seed: int) -> np.ndarray:
    """(H, W, 3) uint8 pixels. `seed` sets the blur's direction and the shadow's place."""
    return CORRUPTIONS[kind].apply(pixels, level, np.random.default_rng(seed))
