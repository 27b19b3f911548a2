"""The worst mistakes, as pictures."""

import io
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mmplant.data.dataset import Photo
from mmplant.data.files import atomic_write
from mmplant.data.photos import read_photo
from mmplant.evaluation.errors import RIGHT, Verdict
from mmplant.reports.files import FIGURES
from mmplant.reports.page import Page

SIDE = 480
_RIGHT, _WRONG = "#00e5ff", "#ff3b30"


def worst(photos: Sequence[Photo], badness: Sequence[float], count: int) -> list[int]:
    """The places of the photos with the most `badness` above 0, one for each source photo."""
    first: dict[int, int] = {}
    for index in np.argsort(np.negative(badness), kind="stable").tolist():
        if badness[index] > 0:
            first.setdefault(photos[index].group, index)
    return list(first.values())[:count]


def thumbnail(photo: Photo, side: int = SIDE) -> Image.Image:
    image = Image.fromarray(np.ascontiguousarray(read_photo(photo.path, side)[0][..., ::-1]))
    factor = side / max(image.size)
    return image.resize((max(round(image.width * factor), 1), max(round(image.height * factor), 1)))


def side_by_side(photo: Photo, verdict: Verdict) -> Image.Image:
    """The labels, then the detections. Each box has its class's number, from 1."""
    plain, found = thumbnail(photo), verdict.found
    pair = Image.new("RGB", (2 * plain.width + 6, plain.height), "white")
    font = ImageFont.load_default(14)
    for left, boxes, labels, wrong in (
        (0, photo.boxes, photo.labels, verdict.missed),
        (plain.width + 6, found.boxes, found.labels, verdict.kinds != RIGHT),
    ):
        pen = ImageDraw.Draw(half := plain.copy())
        tags: list[tuple[float, float, float]] = []
        boxes = boxes * plain.width / photo.width
        for index in np.argsort(wrong, kind="stable"):  # mistakes on top
            pen.rectangle(boxes[index].tolist(), None, _WRONG if wrong[index] else _RIGHT, 2)
        for index in np.argsort(~wrong, kind="stable"):  # and their numbers first
            text = str(labels[index] + 1)
            width = font.getlength(text) + 4
            x, y = min(boxes[index, 0], half.width - width), max(boxes[index, 1] - 15, 0)
            if all(
                abs(y - top) > 15 or x > right or x + width < start for start, right, top in tags
            ):
                tags.append((x, x + width, y))
                pen.rectangle([x, y, x + width, y + 15], _WRONG if wrong[index] else _RIGHT)
                pen.text((x + 2, y - 1), text, "black", font)
        pair.paste(half, (left, 0))
    return pair


def add_gallery(page: Page, pictures: Iterable[tuple[Image.Image, str, str]], wide: bool) -> None:
    """Each picture with its title and remark; it is also saved as figures/mistake-N.jpg."""
    rows = []
    for number, (image, title, remark) in enumerate(pictures, 1):
        image.save(buffer := io.BytesIO(), "JPEG", quality=85)
        with atomic_write(page.folder / FIGURES / f"mistake-{number}.jpg") as file:
            file.write(buffer.getvalue())
        rows.append((buffer.getvalue(), title, remark))
    page.gallery(rows, wide)
