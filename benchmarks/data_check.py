"""How fast `mmplant data check` is, and how well it finds copies.

    python benchmarks/data_check.py speed PHOTOS [--count 15000] [--side 640] [--peer]
    python benchmarks/data_check.py copies DATASET ...

`speed` makes a YOLO set of distinct photos from crops of those in the folder PHOTOS.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageEnhance

from mmplant.data.copies import SOURCE_SIDE, fingerprint, similar_pairs
from mmplant.data.dataset import Photo
from mmplant.data.groups import components, group_photos
from mmplant.data.photos import decode, find_photos, read_photo
from mmplant.data.read import read_dataset

EDITS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "flip": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "quarter turn": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "half size": lambda image: image.resize((image.width // 2, image.height // 2)),
    "stretched to 333x251": lambda image: image.resize((333, 251)),
    "brightness x0.5": lambda image: ImageEnhance.Brightness(image).enhance(0.5),
    "brightness x1.3": lambda image: ImageEnhance.Brightness(image).enhance(1.3),
    "brightness x1.6": lambda image: ImageEnhance.Brightness(image).enhance(1.6),
    "brightness +40": lambda image: image.point(lambda value: min(255, value + 40)),
    "saturation x1.5": lambda image: ImageEnhance.Color(image).enhance(1.5),
    "gamma 0.6": lambda image: image.point(lambda value: 255 * (value / 255) ** 0.6),
    "grey": lambda image: image.convert("L"),
    "5% cropped": lambda image: image.crop((image.width // 20, 0, image.width, image.height)),
}
START = "from mmplant.data.splits import *; prepare_split({!r}, DataOptions())"
PEER = """
from ultralytics.data.dataset import YOLODataset
for split in ("train", "val"):
    YOLODataset({!r} + "/images/" + split, data=dict(names=dict(enumerate("abcde")), channels=3))
"""


def make_set(photos: Path, out: Path, count: int, side: int) -> None:
    random, half = np.random.RandomState(0), side // 2
    files = find_photos([photos])
    sources = [read_photo(files[i])[0] for i in random.permutation(len(files))[:300]]
    sources = [cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA) for image in sources]
    for folder in ("images/train", "images/val", "labels/train", "labels/val"):
        (out / folder).mkdir(parents=True)
    for index in range(count):
        picks = zip(
            random.randint(len(sources), size=4), random.randint(half, size=(4, 2)), strict=True
        )
        a, b, c, d = (sources[i][y : y + half, x : x + half] for i, (x, y) in picks)
        split = "train" if index % 5 else "val"
        image = cv2.vconcat([cv2.hconcat([a, b]), cv2.hconcat([c, d])])
        cv2.imwrite(f"{out}/images/{split}/{index}.jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 90])
        boxes = random.uniform((0.2, 0.2, 0.05, 0.05), (0.8, 0.8, 0.3, 0.3), (8, 4))
        rows = [
            f"{i % 5} {x:.6f} {y:.6f} {w:.6f} {h:.6f}\n" for i, (x, y, w, h) in enumerate(boxes)
        ]
        (out / f"labels/{split}/{index}.txt").write_text("".join(rows))
    (out / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [a, b, c, d, e]\n")


def timed(label: str, *arguments: str) -> None:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{label} failed")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{label}: {wall:.1f} s ({cpu:.1f} CPU s), {usage.ru_maxrss / 1024:.0f} MB", flush=True)


def speed(args: argparse.Namespace, scratch: Path) -> None:
    data = args.keep or scratch / "data"
    if not (data / "data.yaml").exists():
        make_set(args.paths[0], data, args.count, args.side)
    timed("first check", "-m", "mmplant", "data", "check", str(data), "--json")
    timed("later check", "-m", "mmplant", "data", "check", str(data), "--json")
    timed("later split for training", "-c", START.format(str(data)))
    if args.peer:
        for file in data.glob("labels/*.cache"):
            file.unlink()
        timed("Ultralytics, first scan", "-c", PEER.format(str(data)))
        timed("Ultralytics, later scan", "-c", PEER.format(str(data)))


def edited(photo: Photo, edit: Callable[[Image.Image], Image.Image]) -> Photo:
    saved = io.BytesIO()
    edit(Image.fromarray(read_photo(photo.path)[0][..., ::-1])).save(saved, "JPEG", quality=75)
    copy = decode(saved.getvalue(), photo.path, SOURCE_SIDE, longest=False)
    return Photo(photo.path, *copy.size, photo.boxes, photo.labels, fingerprint=fingerprint(copy))


def copies(args: argparse.Namespace, scratch: Path) -> None:
    found = dict.fromkeys(EDITS, 0)
    tried = 0
    for data in args.paths:
        dataset = read_dataset(data)
        photos = list(dataset.photos())
        group_photos(dataset.root, photos)
        groups, scenes = {p.group for p in photos}, {p.scene for p in photos}
        print(f"{data.name}: {len(photos)} files, {len(groups)} groups, {len(scenes)} scenes")
        chosen = np.random.RandomState(1).permutation(len(photos))[:50].tolist()
        tried += len(chosen)
        for name, edit in EDITS.items():
            pairs, is_copy = similar_pairs(photos + [edited(photos[i], edit) for i in chosen])
            group = components(len(photos) + len(chosen), pairs[is_copy].tolist())
            found[name] += sum(group[i] == group[len(photos) + n] for n, i in enumerate(chosen))
    print(f"Edited copies found, of {tried}:", json.dumps(found, indent=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "copies"])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=15_000)
    parser.add_argument("--side", type=int, default=640)
    parser.add_argument("--peer", action="store_true", help="time Ultralytics' scan too")
    parser.add_argument("--keep", type=Path, help="make the set here, or use the one that is here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(MMPLANT_CACHE=folder, YOLO_CONFIG_DIR=folder, YOLO_VERBOSE="false")
        {"speed": speed, "copies": copies}[arguments.what](arguments, Path(folder))
