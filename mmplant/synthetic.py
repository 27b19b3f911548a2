"""Draws synthetic leaves with labelled lesions, so that the demo needs no download."""

from pathlib import Path

import cv2
import numpy as np
import yaml

SIZE = 192
CLASSES = ("synthetic brown spot", "synthetic yellow halo", "synthetic grey mould")
SPLITS = {"train": 240, "val": 32, "test": 32}
# For each class, BGR colours from the rim to the centre.
_RINGS = (
    [(30, 55, 100), (40, 80, 135)],
    [(60, 205, 220), (55, 190, 215), (25, 35, 50)],
    [(150, 165, 160), (205, 210, 210)],
)


def _mottle(rng: np.random.Generator, cells: int, strength: float) -> np.ndarray:
    return cv2.resize(rng.normal(0, strength, (cells, cells, 1)), (SIZE, SIZE))[..., None]


def draw_leaf(rng: np.random.Generator) -> tuple[np.ndarray, list[str]]:
    """A BGR picture and its rows of YOLO text."""
    pixels = np.full((SIZE, SIZE, 3), rng.uniform((45, 55, 60), (75, 85, 95)))
    centre, angle = rng.uniform(0.45, 0.55, 2) * SIZE, rng.uniform(0, np.pi)
    length, width = rng.uniform((0.5, 0.33), (0.6, 0.4)) * SIZE
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])

    def place(along: np.ndarray | float, across: np.ndarray | float) -> np.ndarray:
        return (centre + np.stack([along * length, across * width], -1) @ axes).astype(np.int32)

    turn = np.linspace(0, 2 * np.pi, 60)
    green = rng.uniform((30, 105, 40), (60, 160, 85))
    outline = place(np.cos(turn), np.sin(turn) * np.abs(np.sin(turn)) ** 0.5)
    cv2.fillPoly(pixels, [outline], green.tolist())
    veins = [place(np.array([-1, 1]), np.zeros(2))]
    veins += [
        place(np.array([x, x + 0.25]), np.array([0, side]))
        for x in (-0.6, -0.3, 0, 0.3)
        for side in (-0.6, 0.6)
    ]
    cv2.polylines(pixels, veins, False, (green + 30).tolist())

    rows, taken = [], np.zeros((0, 2))
    for _ in range(rng.integers(2, 7)):
        spot = place(*rng.uniform(-0.55, 0.55, 2))
        if (np.abs(taken - spot).max(1) < 30).any():
            continue
        taken, label = np.vstack([taken, spot]), rng.integers(len(CLASSES))
        radii = rng.integers(7, 15, 2)
        for ring, colour in enumerate(_RINGS[label]):
            shrunk = (radii * (1 - ring / len(_RINGS[label]))).astype(int)
            cv2.ellipse(pixels, spot.tolist(), shrunk.tolist(), 0, 0, 360, colour, -1)
        box = np.concatenate([spot + 0.5, 2 * radii + 1]) / SIZE
        rows.append(f"{label} {' '.join(f'{x:.5f}' for x in box)}\n")
    pixels += _mottle(rng, 8, 9) + _mottle(rng, 64, 5)
    return pixels.clip(0, 255).astype(np.uint8), rows


def write_leaves(folder: Path, splits: dict[str, int] = SPLITS) -> Path:
    """A YOLO dataset with this many pictures in each split."""
    rng = np.random.default_rng(0)
    for split, count in splits.items():
        for kind in ("images", "labels"):
            (folder / split / kind).mkdir(parents=True)
        for number in range(count):
            pixels, rows = draw_leaf(rng)
            name = f"synthetic-{split}-{number:03}"
            (folder / split / f"images/{name}.jpg").write_bytes(
                cv2.imencode(".jpg", pixels)[1].tobytes()
            )
            (folder / split / f"labels/{name}.txt").write_text("".join(rows))
    index = {**{split: f"{split}/images" for split in splits}, "names": list(CLASSES)}
    (folder / "data.yaml").write_text(yaml.safe_dump(index))
    return folder
