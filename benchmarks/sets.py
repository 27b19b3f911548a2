"""The datasets of the benchmarks, written as YOLO folders that both trainers read."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import yaml

from mmplant.data.dataset import Photo
from mmplant.data.photos import read_photo
from mmplant.data.splits import DataOptions, prepare_split

# Columns, rows and size of the collages that stand in for sets that we do not have.
COLLAGES = {"12mp": (2, 2, (4032, 3024)), "dense": (9, 9, (1296, 1296))}


def collage(
    photos: list[Photo], columns: int, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The photos stretched onto a grid: its pixels, its boxes from 0 to 1, and their labels."""
    grid = np.array([columns, len(photos) // columns])
    cell = (np.array(size) // grid).tolist()
    tiles = [cv2.resize(read_photo(photo.path, max(cell))[0], cell) for photo in photos]
    pixels = np.vstack([np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)])
    boxes = [
        (photo.boxes / ([photo.width, photo.height] * 2) + divmod(i, columns)[::-1] * 2)
        / np.tile(grid, 2)
        for i, photo in enumerate(photos)
    ]
    return pixels, np.concatenate(boxes), np.concatenate([photo.labels for photo in photos])


def write_set(source: Path, kind: str, folder: Path, limit: int | None = None) -> Path:
    """`kind` is `plain`, `12mp` or `dense`. `limit` caps the training photos."""
    dataset = prepare_split(source, DataOptions())

    def write(split: str, number: int) -> None:
        photos = dataset.splits[split]
        photo, image = photos[number], folder / split / f"images/{split}-{number}.jpg"
        if kind == "plain":
            image.write_bytes(photo.path.read_bytes())
            boxes, labels = photo.boxes / ([photo.width, photo.height] * 2), photo.labels
        else:
            columns, rows, size = COLLAGES[kind]
            picks = np.random.default_rng(number).choice(len(photos), columns * rows)
            pixels, boxes, labels = collage([photos[i] for i in picks], columns, size)
            cv2.imwrite(str(image), pixels, [cv2.IMWRITE_JPEG_QUALITY, 90])
        centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
        table = np.column_stack([labels, centres, sides])
        np.savetxt(folder / split / f"labels/{split}-{number}.txt", table, "%d %.6f %.6f %.6f %.6f")

    with ThreadPoolExecutor() as pool:
        for split, photos in dataset.splits.items():
            (folder / split / "images").mkdir(parents=True)
            (folder / split / "labels").mkdir()
            numbers = np.random.default_rng(0).permutation(len(photos))
            chosen = numbers[:limit] if split == "train" else numbers
            list(pool.map(write, [split] * len(chosen), chosen))
    index = {split: f"{split}/images" for split in dataset.splits}
    (folder / "data.yaml").write_text(yaml.safe_dump({**index, "names": list(dataset.classes)}))
    return folder / "data.yaml"
