"""What `train` takes from the data: the model, and each setting that a config leaves "auto"."""

import math
from pathlib import Path

import numpy as np
from mmengine import Config

from mmplant.compat.checkpoints import read_checkpoint
from mmplant.data.dataset import Dataset, Photo, counted
from mmplant.data.read import read_task
from mmplant.engine.catalogue import catalogue
from mmplant.engine.config import AUTO, is_pretrained
from mmplant.errors import InputError
from mmplant.ops.resize import STRIDE

MODELS = {"detection": "default-detector", "classification": "default-classifier"}
FOREIGN = "yolo11-n"  # for the weights of other programs, such as Ultralytics
SMALL_LESION = 7  # pixels across, for the lowest quarter of the boxes: about one cell of P3
LEAST_SIZE, MOST_SIZE = 320, 1024
# A run shows the network this many photos, times the root of the number that it has.
DRAWS = {"detection": 1400, "classification": 500}
SCRATCH_FACTOR, LEAST_EPOCHS, MOST_EPOCHS = 3, 10, 300
VALIDATIONS = 10


def default_config(data: Path | None, checkpoint: Path | None) -> str:
    """The model that the starting weights are for, or else the default for the data's task."""
    task = read_task(data) if data else "detection"
    if not checkpoint:
        return MODELS[task]
    stored = read_checkpoint(checkpoint)
    card = stored.get("meta", {}).get("mmplant", {}) if isinstance(stored, dict) else {}
    if card.get("name") in [entry.name for entry in catalogue()]:
        return card["name"]
    return FOREIGN if task == "detection" else MODELS[task]


def choose_img_size(photos: list[Photo]) -> tuple[int, str]:
    """A detector's input size, and the reason."""
    longest = [max(photo.width, photo.height) for photo in photos]
    sides = [np.sqrt((photo.boxes[:, 2:] - photo.boxes[:, :2]).prod(1)) for photo in photos]
    shares = np.concatenate([own / side for own, side in zip(sides, longest, strict=True)])
    small = float(np.quantile(shares, 0.25)) if len(shares) else 1.0
    wanted = SMALL_LESION / small
    size = np.clip(min(wanted, float(np.median(longest))), LEAST_SIZE, MOST_SIZE)
    size = round(size / STRIDE) * STRIDE
    reason = f"a quarter of the boxes are then under {small * size:.0f} px across"
    if small * size < SMALL_LESION / 2 and np.median(longest) > 1.5 * size:
        reason += ", which is too small: cut the photos into parts, and predict with --tile"
    return size, reason


def choose_epochs(task: str, photos: int, scratch: bool) -> int:
    draws = DRAWS[task] * math.sqrt(photos) * (SCRATCH_FACTOR if scratch else 1)
    return min(max(round(draws / photos), LEAST_EPOCHS), MOST_EPOCHS)


def left_to_choose(cfg: Config) -> list[str]:
    schedule = {f"train_cfg.{key}": x for key, x in (cfg.get("train_cfg") or {}).items()}
    return [key for key, x in {"img_size": cfg.get("img_size"), **schedule}.items() if x == AUTO]


def fit_to_data(cfg: Config, dataset: Dataset) -> list[str]:
    """Replaces each "auto" from the training photos alone, and says what it chose."""
    photos, schedule, said = dataset.splits["train"], cfg.train_cfg, []
    cfg.pop("chosen", None)
    if chosen := left_to_choose(cfg):
        cfg.chosen = chosen
    if cfg.img_size == AUTO:
        if dataset.task != "detection":
            raise InputError('img_size "auto" needs boxes. Give a classifier an --img-size.')
        cfg.img_size, reason = choose_img_size(photos)
        said.append(f"Chose --img-size {cfg.img_size}: {reason}.")
    if schedule.get("max_epochs") == AUTO:
        scratch = not (cfg.get("load_from") or is_pretrained(cfg.model))
        schedule.max_epochs = choose_epochs(dataset.task, len(photos), scratch)
        start = " and a start from scratch" if scratch else ""
        count = counted(len(photos), "training photo")
        said.append(f"Chose --epochs {schedule.max_epochs}, for {count}{start}.")
    if schedule.get("val_interval") == AUTO:
        patience = cfg.get("default_hooks", {}).get("checkpoint", {}).get("patience") or math.inf
        schedule.val_interval = max(min(schedule.max_epochs // VALIDATIONS, patience), 1)
    return said
