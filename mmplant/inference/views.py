"""Decodes a photo into the network's inputs: the whole of it, and its tiles if asked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from mmplant.data.photos import read_photo
from mmplant.errors import InputError
from mmplant.inference.prediction import Prediction
from mmplant.inference.sources import Source
from mmplant.inference.tiling import tile_windows
from mmplant.ops.nms import Detections
from mmplant.ops.resize import Sizing, boxes_to_photo

PICTURE_SIDES = 1000, 2048  # a larger photo is drawn with its longer side between these
_LUMA = 0.114, 0.587, 0.299


@dataclass(frozen=True, eq=False)
class View:
    """One input of the network.

    Attributes:
        window: The xyxy part of the photo that it shows.
        size: That part's (width, height) within the padded `pixels`.
    """

    window: Sequence[int]
    pixels: np.ndarray
    size: tuple[int, int]

    @classmethod
    def of(cls, pixels: np.ndarray, window: Sequence[int], sizing: Sizing) -> "View":
        scaled = sizing.scale(pixels, (window[2] - window[0], window[3] - window[1]))
        return cls(window, sizing.pad(scaled), (scaled.shape[1], scaled.shape[0]))

    def to_photo(self, output: Any) -> Any:
        if not isinstance(output, Detections):
            return output
        left, top, right, bottom = self.window
        extent = (right - left, bottom - top)
        found = boxes_to_photo(output, np.divide(self.size, extent).tolist(), extent)
        return found._replace(boxes=found.boxes + np.array([left, top] * 2, np.float32))


class Prepared(NamedTuple):
    """A prediction that lacks its answer, and what it takes to find and to draw that."""

    blank: Prediction
    views: list[View]
    picture: np.ndarray | None = None


def prepare(source: Source, sizing: Sizing, tile: int, picture: bool) -> Prepared:
    """`tile` is a tile's side in the photo's pixels, or 0 for none."""
    blank, data = Prediction(source.name, frame=source.frame, time=source.time), source.data
    try:
        if isinstance(data, InputError):
            raise data
        if isinstance(data, np.ndarray):
            pixels, size = np.ascontiguousarray(data), (data.shape[1], data.shape[0])
        else:
            pixels, size = read_photo(data) if tile else sizing.decode(data)
    except InputError as error:
        return Prepared(replace(blank, error=str(error)), [])
    brightness = float(np.dot(cv2.mean(pixels[::4])[:3], _LUMA))
    blank = replace(blank, width=size[0], height=size[1], brightness=brightness)
    views = [View.of(pixels, (0, 0, *size), sizing)]
    for x1, y1, x2, y2 in tile_windows(size, tile)[1:].tolist() if tile else ():
        views.append(View.of(pixels[y1:y2, x1:x2], (x1, y1, x2, y2), sizing))
    if not picture:
        return Prepared(blank, views)

    if max(pixels.shape) < min(PICTURE_SIDES[0], max(size)) and not isinstance(data, np.ndarray):
        pixels = read_photo(data, PICTURE_SIDES[0])[0]
    return Prepared(blank, views, pixels if tile else shrink(pixels))


def shrink(pixels: np.ndarray) -> np.ndarray:
    height, width = pixels.shape[:2]
    return Sizing(min(max(width, height), PICTURE_SIDES[1])).scale(pixels, (width, height))
