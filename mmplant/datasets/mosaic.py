import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mmplant.ops.resize import GREY
from mmplant.registry import TRANSFORMS

# Where each of a mosaic's photos starts, in its own sizes from the point where the four meet.
_QUADRANTS = np.array([[-1, -1], [0, -1], [-1, 0], [0, 0]])


def warp_boxes(boxes: np.ndarray, linear: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """The (N, 4) xyxy boxes around `boxes` after p -> linear @ p + shift."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ linear.T + shift
    halves = (boxes[:, 2:] - boxes[:, :2]) / 2 @ np.abs(linear).T
    return np.concatenate([centres - halves, centres + halves], 1)


def clip_boxes(
    whole: np.ndarray, size: ArrayLike, min_side: float, min_visible: float
) -> tuple[np.ndarray, np.ndarray]:
    """The boxes cut to a (width, height), and which of them are still worth learning."""
    boxes = whole.clip(0, np.tile(size, 2))
    sides = boxes[:, 2:] - boxes[:, :2]
    visible = sides.prod(1) >= min_visible * (whole[:, 2:] - whole[:, :2]).prod(1)
    return boxes, visible & (sides.min(1) >= min_side)


def paint(canvas: np.ndarray, photo: np.ndarray, linear: np.ndarray, shift: np.ndarray) -> None:
    """Warps `photo` onto the part of `canvas` that it covers."""
    outline = warp_boxes(np.array([[0, 0, *photo.shape[1::-1]]]), linear, shift)[0]
    left, top, right, bottom = outline.round().clip(0, canvas.shape[1::-1] * 2).astype(int)
    if right > left and bottom > top:
        # Boxes count from a pixel's corner, and OpenCV from its centre.
        matrix = np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5 - (left, top)])
        window = canvas[top:bottom, left:right]
        # A turned photo's window overlaps its neighbours'.
        border = cv2.BORDER_TRANSPARENT if linear[0, 1] else cv2.BORDER_REPLICATE
        cv2.warpAffine(photo, matrix, (right - left, bottom - top), window, borderMode=border)


@TRANSFORMS.register_module()
class MosaicAffine:
    """Mosaic (Bochkovskiy et al. 2020), scaling, shifting, turning and flipping in one warp.

    Args:
        mosaic: The chance of four photos in place of one.
        until: The share of the run after which mosaic closes.
        scale: Photos are scaled by 1 - scale to 1 + scale.
        translate: The largest shift, as a share of the input's side.
        min_side: A box that ends up thinner, in pixels, is dropped.
        min_visible: So is one with a smaller share of its area inside the input.
    """

    def __init__(
        self,
        mosaic: float = 1.0,
        until: float = 0.8,
        scale: float = 0.5,
        translate: float = 0.1,
        degrees: float = 0.0,
        horizontal_flip: float = 0.5,
        vertical_flip: float = 0.0,
        min_side: float = 2.0,
        min_visible: float = 0.1,
    ) -> None:
        self.mosaic, self.until = mosaic, until
        self.scale, self.translate, self.degrees = scale, translate, degrees
        self.flips = np.array([horizontal_flip, vertical_flip])
        self.min_side, self.min_visible = min_side, min_visible

    def _random_linear(self) -> np.ndarray:
        scale = 1 + np.random.uniform(-self.scale, self.scale)
        angle = math.radians(np.random.uniform(-self.degrees, self.degrees))
        cos, sin = math.cos(angle), math.sin(angle)
        signs = np.where(np.random.random(2) < self.flips, -scale, scale)
        return np.array([[cos, -sin], [sin, cos]]) * signs

    def __call__(self, results: dict) -> dict:
        dataset = results["dataset"]
        side = dataset.sizing.img_size
        linear = self._random_linear()
        centre = side * (0.5 + np.random.uniform(-self.translate, self.translate, 2))
        if results["progress"] < self.until and np.random.random() < self.mosaic:
            tiles = [results, *map(dataset.load, np.random.randint(len(dataset), size=3))]
            starts = np.random.permutation(_QUADRANTS)
            centre += linear @ np.random.uniform(-side / 2, side / 2, 2)
        else:
            tiles, starts = [results], np.array([[-0.5, -0.5]])

        canvas = np.full((side, side, 3), GREY, np.uint8)
        warped = []
        for tile, start in zip(tiles, starts, strict=True):
            shift = centre + linear @ (start * tile["img"].shape[1::-1])
            paint(canvas, tile["img"], linear, shift)
            warped.append(warp_boxes(tile["gt_bboxes"], linear, shift))

        whole = np.concatenate(warped)
        boxes, keep = clip_boxes(whole, (side, side), self.min_side, self.min_visible)
        return results | {
            "img": canvas,
            "img_shape": (side, side),
            "gt_bboxes": boxes[keep].astype(np.float32),
            "gt_bboxes_labels": np.concatenate([tile["gt_bboxes_labels"] for tile in tiles])[keep],
        }
