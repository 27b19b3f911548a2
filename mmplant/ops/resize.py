from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from mmplant.data.photos import read_photo
from mmplant.ops.nms import Detections

GREY = 114
STRIDE = 32


@dataclass(frozen=True)
class Sizing:
    """How a photo becomes a network's input. All sizes are (width, height).

    `pad`, for detectors, scales the longer side to `img_size` and pads the right and the bottom
    to a multiple of 32. `stretch`, for classifiers, scales both sides, so that none of the leaf
    is cut off. Either way the input depends on that photo alone, never on its batch.
    """

    img_size: int
    mode: Literal["pad", "stretch"] = "pad"

    @classmethod
    def for_task(cls, task: str, img_size: int) -> "Sizing":
        return cls(img_size, "pad" if task == "detection" else "stretch")

    def scaled_size(self, width: int, height: int) -> tuple[int, int]:
        if self.mode == "stretch":
            return self.img_size, self.img_size
        factor = self.img_size / max(width, height)
        return max(round(width * factor), 1), max(round(height * factor), 1)

    def input_size(self, scaled_width: int, scaled_height: int) -> tuple[int, int]:
        step = STRIDE if self.mode == "pad" else 1
        return -(-scaled_width // step) * step, -(-scaled_height // step) * step

    def decode(self, source: Path | bytes) -> tuple[np.ndarray, tuple[int, int]]:
        """BGR pixels that are at least large enough, and the size of the upright photo."""
        return read_photo(source, self.img_size, longest=self.mode == "pad")

    def read(self, source: Path | bytes) -> tuple[np.ndarray, tuple[int, int]]:
        """The scaled BGR pixels, and the size of the upright photo."""
        pixels, size = self.decode(source)
        return self.scale(pixels, size), size

    def scale(self, pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """`pixels` may be a reduced decoding of a photo of this `size`."""
        target = self.scaled_size(*size)
        if pixels.shape[1::-1] == target:
            return pixels
        # Beyond half size, linear interpolation skips pixels, and small lesions with them.
        skips = pixels.shape[1] > 2 * target[0] or pixels.shape[0] > 2 * target[1]
        return cv2.resize(
            pixels, target, interpolation=cv2.INTER_AREA if skips else cv2.INTER_LINEAR
        )

    def pad(self, scaled: np.ndarray) -> np.ndarray:
        height, width = scaled.shape[:2]
        right, bottom = np.subtract(self.input_size(width, height), (width, height))
        if not (right or bottom):
            return scaled
        return cv2.copyMakeBorder(
            scaled, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=[GREY] * 3
        )


def boxes_to_photo(found: Detections, factors: Sequence[float], size: Sequence[int]) -> Detections:
    """Undoes the (x, y) scaling, clips to the photo's (width, height), and drops empty boxes."""
    boxes = (found.boxes / np.tile(factors, 2)).clip(0, np.tile(size, 2)).astype(np.float32)
    return found._replace(boxes=boxes).take((boxes[:, 2:] > boxes[:, :2]).all(1))
