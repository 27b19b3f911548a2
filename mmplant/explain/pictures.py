"""Heat on photos, and sheets of captioned pictures."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageOps

from mmplant.explain.heat import HeatMap
from mmplant.inference.draw import _font

PANEL = 480
_GAP, _LINE = 8, 20


class Panel(NamedTuple):
    image: Image.Image
    lines: Sequence[str]


def to_image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))


def overlay(pixels: np.ndarray, result: HeatMap) -> Image.Image:
    """`pixels` is the upright BGR photo, at any scale. Red is the most heat and blue the least."""
    size = pixels.shape[1::-1]
    if result.heat.any():
        heat = cv2.resize(cv2.convertScaleAbs(result.heat, alpha=255), size)
        pixels = cv2.addWeighted(pixels, 0.55, cv2.applyColorMap(heat, cv2.COLORMAP_JET), 0.45, 0)
    pen = ImageDraw.Draw(image := to_image(pixels))
    if result.found is not None:
        for box in result.found.boxes * np.tile(np.divide(size, result.heat.shape[::-1]), 2):
            pen.rectangle(box.tolist(), outline="white", width=max(max(size) // 400, 1))
    return image


def panel(image: Image.Image, *lines: str, side: int = PANEL) -> Panel:
    size = [max(round(x * side / max(image.size)), 1) for x in image.size]
    return Panel(ImageOps.fit(image, (size[0], size[1])), lines)


def sheet(rows: Sequence[Sequence[Panel]]) -> Image.Image:
    """A grid with each picture's lines of text above it."""
    width = max(240, *(item.image.width for row in rows for item in row)) + _GAP
    text = _LINE * max(len(item.lines) for row in rows for item in row)
    tops = np.cumsum([_GAP, *(text + max(x.image.height for x in row) + _GAP for row in rows)])
    image = Image.new("RGB", (width * max(map(len, rows)) + _GAP, int(tops[-1])), "white")
    pen, font = ImageDraw.Draw(image), _font(14)
    for top, row in zip(tops.tolist(), rows, strict=False):
        for column, item in enumerate(row):
            left = _GAP + column * width
            image.paste(item.image, (left, top + text))
            for number, whole in enumerate(item.lines):
                line = whole = "".join(x if x.isprintable() else " " for x in whole)
                half = min(len(whole), 160) // 2
                while font.getlength(line) > width - _GAP:
                    half -= 1
                    line = f"{whole[:half]}…{whole[-half:]}"
                pen.text((left, top + number * _LINE), line, "black", font)
    return image
