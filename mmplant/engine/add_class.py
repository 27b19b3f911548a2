"""`mmplant add-class`: a new model that knows one more class, with no training."""

import copy
import logging
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmplant.compat.checkpoints import write_checkpoint
from mmplant.compat.devices import pick_device
from mmplant.data.dataset import Dataset, Photo
from mmplant.data.groups import content_links
from mmplant.data.names import loose, plain
from mmplant.data.photos import find_photos
from mmplant.data.scan import Scan, scan_photos
from mmplant.data.split_file import parse_split, save_split
from mmplant.engine.card import ModelCard
from mmplant.engine.models import build_model, read_model
from mmplant.engine.runs import BEST, SPLIT, find_checkpoint
from mmplant.errors import InputError

logger = logging.getLogger("mmplant")
PathLike = str | os.PathLike
BATCH = 16
MAX_CHECKED = 50


def add_class(
    model: PathLike,
    photos: PathLike | Iterable[PathLike],
    *,
    name: str,
    out: PathLike,
    device: str | None = None,
) -> Path:
    """Writes `model` with a prototype for `name`, made from `photos`, to a new folder.

    Returns that folder, which serves as a model wherever a run folder does.
    """
    source, folder = find_checkpoint(Path(model).expanduser()), Path(out).expanduser()
    name = plain(name).strip()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists. Name a new --out folder.")
    card, weights = read_model(source)
    if "head.prototypes" not in weights:
        raise InputError(
            f"{model} is a {card.name} model, which has no prototypes to add one to. "
            "Train default-classifier or imnm."
        )
    if not loose(name) or not name.isprintable():
        raise InputError("--name needs the new class's name, on one line.")
    if loose(name) in map(loose, card.classes):
        raise InputError(f"{model} already knows {name!r}. Give the new class another --name.")

    given = [photos] if isinstance(photos, str | os.PathLike) else photos
    examples = _examples([Path(path).expanduser() for path in given], len(card.classes))
    split = parse_split(source.parent / SPLIT) if (source.parent / SPLIT).exists() else None
    if split:
        _record(split, name, examples)
    network: Any = build_model(card, weights).to(pick_device(device))
    features = _features(network, card, examples)
    _say_how_distinct(network.head, features, name)

    for key in ("head.prototypes", "head.fc.weight", "head.fc.bias"):
        weights[key] = torch.cat([weights[key], torch.zeros_like(weights[key][:1])])
    weights["head.prototypes"][-1] = estimate_prototype(features, network.head.prototypes)
    card = replace(card, classes=[*card.classes, name], model=copy.deepcopy(card.model))
    card.trained.extend(photo.digest for photo in examples)
    card.model["head"]["num_classes"] = len(card.classes)
    folder.mkdir(parents=True, exist_ok=True)
    if split:  # first, so that the model never exists without the list of what it has seen
        save_split(split, folder / SPLIT)
    meta = {"mmplant": card.to_dict(), "dataset_meta": {"classes": card.classes}}
    write_checkpoint({"meta": meta, "state_dict": weights}, folder / BEST)
    return folder


def _examples(given: list[Path], label: int) -> list[Photo]:
    """The photos in `given`, each file's content once."""
    paths = [path.absolute() for path in find_photos(given)]
    if not paths:
        raise InputError(f"There is no photo in {', '.join(map(str, given))}.")
    photos: dict[str, Photo] = {}
    for parent in dict.fromkeys(path.parent for path in paths):
        names = [path.name for path in paths if path.parent == parent]
        for file, scan in sorted(scan_photos(parent, names).items()):
            if not isinstance(scan, Scan):
                raise InputError(f"{parent / file}: {scan}. Replace it or leave it out.")
            boxes, labels = np.zeros((0, 4), np.float32), np.array([label])
            photo = Photo(parent / file, scan.width, scan.height, boxes, labels)
            photo.digest, photo.fingerprint = scan.digest, scan.fingerprint
            photos.setdefault(scan.digest, photo)
    return list(photos.values())


def _record(split: Dataset, name: str, examples: list[Photo]) -> None:
    """Lists the examples as training photos, so that `test` never scores them or their copies."""
    known = list(split.photos())
    for old, new in map(sorted, content_links(known + examples)[0]):
        if old < len(known) <= new:
            raise InputError(
                f"{examples[new - len(known)].path} is a copy of {known[old].path}, which the "
                f"model has as {split.classes[known[old].labels[0]]!r}. Leave it out, or correct "
                "the dataset and train again."
            )
    for group, photo in enumerate(examples, 1 + max(photo.group for photo in known)):
        photo.group = group
    split.classes = (*split.classes, name)
    split.splits["train"] += examples
    # If training left this very class out, its held-out photos count from now on.
    class_map = split.options.get("class_map") or {}
    for dropped in [key for key, to in class_map.items() if not to and loose(key) == loose(name)]:
        del class_map[dropped]
        split.left_out = []


@torch.no_grad()
def _features(network: Any, card: ModelCard, photos: list[Photo]) -> Tensor:
    features = []
    with ThreadPoolExecutor() as pool:
        for start in range(0, len(photos), BATCH):
            read = pool.map(card.sizing.read, [p.path for p in photos[start : start + BATCH]])
            pixels = torch.from_numpy(np.stack([scaled for scaled, _ in read])).permute(0, 3, 1, 2)
            inputs = network.data_preprocessor.normalise(pixels.to(network.head.prototypes.device))
            features.append(network.extract_feat(inputs)[-1])
    return torch.cat(features)


def estimate_prototype(features: Tensor, prototypes: Tensor) -> Tensor:
    """The mean of (N, D) `features`, shrunk by its noise as James and Stein (1961) do.

    The mean of a few photos is off in every direction, so it loses photos to the prototypes that
    many photos made. The part that lies outside the flat through those is mostly such noise.
    """
    mean, known = features.mean(0), prototypes[prototypes.any(1)]
    if len(features) == 1 or len(known) < 2:
        return mean
    axes, offset = known[1:] - known[0], mean - known[0]
    outside = offset - offset @ torch.linalg.pinv(axes) @ axes
    noise = features.var(0).sum() / len(features)
    return mean - outside * (noise / outside.square().sum().clamp_min(1e-12)).clamp_max(1)


def _say_how_distinct(head: Any, features: Tensor, name: str) -> None:
    """Checks examples against a prototype made of the others."""
    if len(features) == 1:
        return
    checked, rows = features[:MAX_CHECKED], torch.arange(len(features))
    prototypes = [
        estimate_prototype(features[rows != i], head.prototypes) for i in range(len(checked))
    ]
    distances = (checked - torch.stack(prototypes)).norm(dim=1)
    found = int((-distances > head((checked,)).amax(1)).sum())
    logger.info(f"Left out in turn, {found} of {len(checked)} photos would be named {name!r}.")
