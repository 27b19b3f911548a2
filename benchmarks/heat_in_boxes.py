"""How much of a detector's heat falls inside the labelled boxes, beside a random map's.

python benchmarks/heat_in_boxes.py RUN [RUN ...] [--split val test] [--layer neck ...]
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from tabulate import tabulate

from mmplant.data.dataset import Photo
from mmplant.data.split_file import load_split
from mmplant.engine.runs import SPLIT
from mmplant.explain.heat import METHODS, Explainer


def inside_boxes(photo: Photo, shape: tuple[int, ...]) -> np.ndarray:
    y, x = np.mgrid[: shape[0], : shape[1]] + 0.5
    x, y = x[..., None] * photo.width / shape[1], y[..., None] * photo.height / shape[0]
    left, top, right, bottom = photo.boxes.T
    return ((left <= x) & (x <= right) & (top <= y) & (y <= bottom)).any(2)


def summarise(values: np.ndarray) -> list:
    """Whole-leaf boxes swell a random map's mean, so the median ratio is given too."""
    return [*values.mean(0), f"{np.median(values[:, 0] / values[:, 2].clip(1e-6)):.1f}x"]


def measure(run: Path, splits: list[str], layers: list[str]) -> list[list]:
    explainer, dataset = Explainer(run), load_split(run / SPLIT)
    photos = [photo for name in splits for photo in dataset.splits[name] if len(photo.labels)]
    rows = defaultdict(list)
    for photo in photos:
        results = explainer.explain(photo.path, layers, list(METHODS))
        inside = inside_boxes(photo, results[0].heat.shape)
        for heat, layer, method, *_ in results:
            if heat.any():  # a photo with no detection has no heat
                # A random map's expected share, and its peak's chance, is the boxes' area.
                share = heat[inside].sum() / heat.sum()
                rows[layer, method].append([share, inside.flat[heat.argmax()], inside.mean()])
    return [
        [run.name, *key, f"{len(values)} of {len(photos)}", *summarise(np.array(values))]
        for key, values in rows.items()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--split", nargs="+", default=["test"])
    parser.add_argument("--layer", nargs="+", default=[])
    args = parser.parse_args()
    table = [row for run in args.runs for row in measure(run, args.split, args.layer)]
    header = ["run", "layer", "method", "photos", "heat inside", "peak inside", "random map"]
    header.append("median gain")
    print(tabulate(table, header, "github", floatfmt=".1%"))
