"""Write a dataset to a new folder, as COCO, YOLO or class folders. Photos are copied unchanged."""

import json
import shutil
from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path, PurePosixPath

import yaml
from tqdm import tqdm

from mmplant.data.dataset import Dataset, Photo
from mmplant.data.files import new_folder, relative, require_outside
from mmplant.data.names import parse_folder, parts_of
from mmplant.errors import InputError


def write_dataset(dataset: Dataset, out: Path, format: str | None = None) -> None:
    """`format` is 'coco' or 'yolo' for detection; by default COCO stays COCO and the rest YOLO."""
    require_outside(out, dataset.root)
    if dataset.task == "classification":
        if format:
            raise InputError(f"{dataset.root} has no boxes, so it cannot be written as {format}.")
        write = _write_folders
    else:
        write = _write_coco if (format or dataset.format) == "coco" else _write_yolo
    with new_folder(out) as folder:
        write(dataset, folder)


def _write_folders(dataset: Dataset, out: Path) -> None:
    if unfit := [name for name in dataset.classes if name[0] == "." or {"/", "\\"} & set(name)]:
        raise InputError(
            f"The class {unfit[0]!r} cannot name a folder. Rename it with --class-map."
        )
    for split, photos in dataset.splits.items():
        list(_copy(dataset, photos, out / _folder(split)))


def _write_yolo(dataset: Dataset, out: Path) -> None:
    for split, photos in dataset.splits.items():
        for photo, name in _copy(dataset, photos, out / "images" / _folder(split)):
            boxes = photo.boxes.astype(float) / ([photo.width, photo.height] * 2)
            rows = [
                f"{label} {(x1 + x2) / 2:.8f} {(y1 + y2) / 2:.8f} {x2 - x1:.8f} {y2 - y1:.8f}\n"
                for label, (x1, y1, x2, y2) in zip(photo.labels, boxes.tolist(), strict=True)
            ]
            file = out / "labels" / _folder(split) / name.with_suffix(".txt")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("".join(rows), encoding="utf-8")
    config = {split: f"images/{split}" for split in dataset.splits if split != "all"}
    names = {"names": dict(enumerate(dataset.classes))}
    text = yaml.safe_dump(config | names, allow_unicode=True, sort_keys=False)
    (out / "data.yaml").write_text(text, encoding="utf-8")


def _write_coco(dataset: Dataset, out: Path) -> None:
    (out / "annotations").mkdir()
    categories = [{"id": index, "name": name} for index, name in enumerate(dataset.classes, 1)]
    for split, photos in dataset.splits.items():
        images: list[dict] = []
        annotations: list[dict] = []
        for photo, name in _copy(dataset, photos, out / "images" / _folder(split)):
            size = {"width": photo.width, "height": photo.height}
            images.append({"id": len(images) + 1, "file_name": str(name), **size})
            for label, (x1, y1, x2, y2) in zip(photo.labels, photo.boxes.tolist(), strict=True):
                annotations.append(
                    {
                        "id": len(annotations) + 1,  # pycocotools takes 0 for "no match"
                        "image_id": len(images),
                        "category_id": int(label) + 1,
                        "bbox": [round(value, 4) for value in (x1, y1, x2 - x1, y2 - y1)],
                        "area": round((x2 - x1) * (y2 - y1), 4),
                        "iscrowd": 0,
                    }
                )
        document = dict(info={}, images=images, annotations=annotations, categories=categories)
        file = out / "annotations" / f"instances_{split}.json"
        file.write_text(json.dumps(document), encoding="utf-8")


def _folder(split: str) -> str:
    return "" if split == "all" else split


def _copy(
    dataset: Dataset, photos: list[Photo], out: Path
) -> Iterator[tuple[Photo, PurePosixPath]]:
    """Copy each photo below `out`, under a stem of its own, keeping folders such as a plot's."""
    places = [parse_folder(parts_of(relative(p.path, dataset.root))[0])[1] for p in photos]
    shared = sum(
        1 for _ in takewhile(lambda parts: len(set(parts)) == 1, zip(*places, strict=False))
    )
    taken: set[str] = set()
    bar = tqdm(photos, "Copying photos", unit="photo", delay=1, disable=None)
    for photo, place in zip(bar, places, strict=True):
        parts = [part for part in place[shared:] if part != ".."]
        if dataset.task == "classification":
            parts = [dataset.classes[photo.labels[0]], *parts[1:]]
        stems = (f"{photo.path.stem}{f'-{n}' if n > 1 else ''}" for n in count(1))
        paths = ("/".join([*parts, stem]) for stem in stems)
        path = next(path for path in paths if path.casefold() not in taken)
        taken.add(path.casefold())
        name = PurePosixPath(path + photo.path.suffix)
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photo.path, out / name)
        yield photo, name
