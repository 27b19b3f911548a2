"""The pictures of `mmplant data check --out`."""

import warnings
from itertools import chain, zip_longest
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from mmplant.data.classes import class_counts
from mmplant.data.dataset import Dataset, Photo
from mmplant.data.photos import read_photo

_COLUMNS, _ROWS, _CELL = 6, 4, 360
_MAX_BOXES, _MAX_CAPTIONS = 300, 8


def draw_dataset(dataset: Dataset, out: Path) -> None:
    """Write `classes.png`, `photos.png`, and for boxes `box_centres.png` and `box_sizes.png`."""
    # A `$` in a class name is text, and a script that the font lacks is no fault in the data.
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figures = {"classes": _balance(dataset), "photos": _sheet(dataset)}
        boxes = np.concatenate([p.boxes / ([p.width, p.height] * 2) for p in dataset.photos()])
        if len(boxes):
            sizes = boxes[:, 2:] - boxes[:, :2]
            figures["box_centres"] = _density(boxes[:, :2] + sizes / 2, "Box centres", "x", "y")
            figures["box_centres"].axes[0].invert_yaxis()
            figures["box_sizes"] = _density(sizes, "Box sizes", "width", "height")
        for name, figure in figures.items():
            figure.savefig(out / f"{name}.png", dpi=120)


def _balance(dataset: Dataset) -> Figure:
    figure = Figure((8, min(1.5 + 0.3 * len(dataset.classes), 100)), layout="constrained")
    axes, counts = figure.subplots(), class_counts(dataset)
    rows, total = range(len(dataset.classes)), counts.cumsum(0)
    for split, row, end in zip(dataset.splits, counts, total, strict=True):
        bars = axes.barh(rows, row, left=end - row, label=split)
    axes.bar_label(bars, [f"{count:,}" for count in total[-1]], padding=3)
    axes.set_yticks(rows, [name[:40] for name in dataset.classes])
    unit = "boxes" if dataset.task == "detection" else "photos"
    axes.set(title="Class balance", xlabel=unit, xlim=(0, 1.12 * total.max(initial=1)))
    axes.invert_yaxis()
    figure.legend(loc="outside right upper")
    return figure


def _density(points: np.ndarray, title: str, x: str, y: str) -> Figure:
    figure = Figure((6, 5), layout="constrained")
    axes = figure.subplots()
    mesh = axes.hist2d(
        points[:, 0], points[:, 1], bins=50, range=((0, 1), (0, 1)), cmin=1, norm=PowerNorm(0.5)
    )[3]
    figure.colorbar(mesh, label="boxes", ticks=MaxNLocator(integer=True))
    axes.set(title=title, aspect=1)
    axes.set(xlabel=f"{x} (share of the photo)", ylabel=f"{y} (share of the photo)")
    return figure


def _samples(dataset: Dataset) -> list[Photo]:
    """Photos of each class in turn, none a copy of another."""
    photos = list({photo.group: photo for photo in dataset.photos()}.values())
    by_class: dict[int, list[Photo]] = {}
    for index in np.random.RandomState(0).permutation(len(photos)):
        for label in set(photos[index].labels.tolist()) or {len(dataset.classes)}:
            by_class.setdefault(label, []).append(photos[index])
    turns = zip_longest(*(by_class[label][: _COLUMNS * _ROWS] for label in sorted(by_class)))
    return [photo for photo in dict.fromkeys(chain(*turns)) if photo][: _COLUMNS * _ROWS]


def _sheet(dataset: Dataset) -> Figure:
    photos = _samples(dataset)
    rows = -(-len(photos) // _COLUMNS)
    figure = Figure((2.6 * _COLUMNS, 2.8 * rows))
    figure.subplots_adjust(0.005, 0.005, 0.995, 1 - 0.08 / rows, 0.03, 0.1)
    for index, photo in enumerate(photos, 1):
        axes = figure.add_subplot(rows, _COLUMNS, index)
        pixels = read_photo(photo.path, _CELL)[0]
        scale = min(1, _CELL / max(pixels.shape))
        size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        axes.imshow(pixels[..., ::-1], extent=(0, photo.width, photo.height, 0))
        axes.set_axis_off()
        title = photo.path.name if dataset.task == "detection" else dataset.classes[photo.labels[0]]
        axes.set_title(title.encode(errors="replace").decode()[:36], fontsize=8, pad=2)
        for number, (x1, y1, x2, y2) in enumerate(photo.boxes[:_MAX_BOXES]):
            label = photo.labels[number]
            colour = f"C{(label + 3) % 10}"  # Start past green, the colour of most photos.
            axes.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color=colour))
            if len(photo.boxes) <= _MAX_CAPTIONS or label not in photo.labels[:number]:
                style = dict(facecolor=colour, linewidth=0, pad=1)
                name = dataset.classes[label][:30]
                axes.text(
                    x1, y1, name, color="white", fontsize=6, va="top", bbox=style, clip_on=True
                )
    return figure
