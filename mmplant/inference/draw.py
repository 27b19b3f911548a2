"""Predictions drawn on their photos."""

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mmplant.inference.prediction import Prediction

# Bright, and none of them a leaf's green.
COLOURS = ("#ff3b30", "#00e5ff", "#ffd60a", "#ff4fd8", "#ffffff", "#ff9500", "#7aa7ff", "#c792ff")


@lru_cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    # Matplotlib's font covers far more scripts than Pillow's own; importing it takes a while.
    package = Path(str(getattr(find_spec("matplotlib"), "origin", ""))).parent
    return ImageFont.truetype(package / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)


def draw(pixels: np.ndarray, prediction: Prediction) -> Image.Image:
    """`pixels` is the upright BGR photo, at any scale."""
    image = Image.fromarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))
    entry = prediction.to_dict()
    # On a large picture, lesions are small: marks that grew with it would hide them.
    side = min(max(image.size), 1280)
    pen, font = ImageDraw.Draw(image), _font(max(side // 50, 10))
    for item in reversed(entry.get("detections", [entry])):  # the best on top
        colour = COLOURS[prediction.classes.index(item["label"]) % len(COLOURS)]
        box = np.multiply(item.get("box", [0, 0, 0, 0]), image.width / prediction.width).tolist()
        pen.rectangle(box, outline=colour, width=max(side // 320, 1))
        text = f"{item['label']} {item['score']:.2f}"
        _, _, width, height = font.getbbox(text)
        left, top = max(min(box[0], image.width - width - 2), 0), max(box[1] - height - 2, 0)
        pen.rectangle([left, top, left + width + 2, top + height + 2], fill=colour)
        pen.text((left + 1, top), text, "black", font)
    return image
