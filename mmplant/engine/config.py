"""Loads a config and applies the options of `train` to it."""

import copy
import math
from numbers import Integral
from pathlib import Path
from typing import Any

from mmengine import Config

from mmplant.engine.card import nested_dicts
from mmplant.engine.catalogue import find_config
from mmplant.errors import InputError
from mmplant.ops.resize import STRIDE
from mmplant.paths import CONFIGS

MAX_IMG_SIZE = 4096
DATASET = "mmplant.PhotoDataset"
AUTO = "auto"  # see defaults.py
# These are MMEngine's own under any scope.
_UNSCOPED = {"AdamW", "Adam", "SGD", "DefaultSampler", "EpochBasedTrainLoop", "SyncBuffersHook"}


def load_config(config: str | Path, options: dict[str, Any] | None = None) -> Config:
    path = find_config(config)
    try:
        cfg = Config.fromfile(path)
        cfg.merge_from_dict(options or {})
    except (OSError, SyntaxError, ImportError, NameError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The config {path} cannot be loaded: {error}") from error
    if "model" not in cfg:
        raise InputError(f"{path} defines no `model`. Inherit one, as in _base_ = 'mmplant::...'.")
    return cfg


def task_of(cfg: Config) -> str:
    return "classification" if "head" in cfg.model else "detection"


def uses_our_data(cfg: Config) -> bool:
    return (cfg.get("train_dataloader") or {}).get("dataset", {}).get("type") == DATASET


def needed_scope(cfg: Any, scope: str) -> str:
    """`mmengine` if no type in `cfg` needs `scope`, whose import takes seconds."""
    types = {str(part["type"]) for part in nested_dicts(cfg) if "type" in part} - _UNSCOPED
    return "mmengine" if all(name.startswith("mmplant.") for name in types) else scope


def adopt(cfg: Config) -> None:
    """Gives a plain OpenMMLab config our data loading, scoring and run folder."""
    if "max_epochs" not in (cfg.get("train_cfg") or {}):
        raise InputError(f"--data needs a schedule in epochs. Set train_cfg in {cfg.filename}.")
    recipe = Config.fromfile(CONFIGS / f"_base_/recipes/{task_of(cfg)}.py")
    recipe.train_dataloader.batch_size = cfg.train_dataloader.get("batch_size", 1)
    for key in ("train_dataloader", "val_dataloader", "val_evaluator", "val_cfg", "default_hooks"):
        cfg[key] = recipe[key]
    cfg.test_dataloader = cfg.test_evaluator = cfg.test_cfg = None
    cfg.setdefault("img_size", recipe.img_size)
    theirs = cfg.model.get("data_preprocessor") or cfg.pop("data_preprocessor", None) or {}
    cfg.model.data_preprocessor = dict(
        type="mmplant.PhotoPreprocessor",
        mean=theirs.get("mean"),
        std=theirs.get("std"),
        bgr_to_rgb=theirs.get("bgr_to_rgb", theirs.get("to_rgb", False)),
    )
    if task_of(cfg) == "classification":
        cfg.model.pop("train_cfg", None)  # its batch augmentations
    else:
        set_detection_limits(cfg.model, conf=0.001, max_det=300)
    # These switch transforms of the pipeline that was just replaced.
    cfg.custom_hooks = [hook for hook in cfg.get("custom_hooks") or [] if "Switch" not in hook.type]


def set_detection_limits(model: dict, conf: float, max_det: int) -> None:
    test_cfg = model.get("test_cfg") or {}
    limits = test_cfg.get("rcnn", test_cfg)
    limits.update(score_thr=conf, max_per_img=max_det)
    for stage in (limits, test_cfg.get("rpn", {})):  # what reaches NMS must not be the cap
        stage.update(
            {key: max(stage[key], max_det) for key in ("nms_pre", "max_per_img") if key in stage}
        )


def set_num_classes(cfg: Config, count: int) -> None:
    for part in nested_dicts(cfg.model):
        if "num_classes" in part:
            part["num_classes"] = count


def set_epochs(cfg: Config, epochs: int) -> None:
    """Stretches all that is counted in epochs or steps. Our own schedules count in shares."""
    if "max_epochs" not in cfg.train_cfg:
        raise InputError(
            f"{cfg.filename} counts iterations. Set train_cfg.max_iters, not --epochs."
        )
    ratio = 1 if cfg.train_cfg.max_epochs == AUTO else epochs / cfg.train_cfg.max_epochs
    cfg.train_cfg.max_epochs = epochs

    def scaled(value: float) -> int:
        return math.ceil(round(value * ratio, 6))

    for part in nested_dicts([cfg.get("param_scheduler"), cfg.get("custom_hooks")]):
        for key in ("begin", "end", "T_max", "step_size", "switch_epoch", "num_last_epochs"):
            if part.get(key) is not None:
                part[key] = scaled(part[key])
        if "end" in part:  # MMEngine needs two steps to interpolate between
            in_steps = not part.get("by_epoch", True)
            part["end"] = max(part["end"], part.get("begin", 0) + 1 + in_steps)
        if "milestones" in part:
            part["milestones"] = list(map(scaled, part["milestones"]))
    if intervals := cfg.train_cfg.get("dynamic_intervals"):
        cfg.train_cfg.dynamic_intervals = [(scaled(start), step) for start, step in intervals]


def set_img_size(cfg: Config, size: int) -> None:
    step = STRIDE if task_of(cfg) == "detection" else 1
    if not isinstance(size, Integral) or size % step or not 2 * STRIDE <= size <= MAX_IMG_SIZE:
        multiple = f", in multiples of {step}" if step > 1 else ""
        raise InputError(f"--img-size is {size}. Use {2 * STRIDE} to {MAX_IMG_SIZE}{multiple}.")
    cfg.img_size = size


def skip_pretrained(model: dict) -> None:
    for part in nested_dicts(model):
        if isinstance(init := part.get("init_cfg"), dict) and init.get("type") == "Pretrained":
            part["init_cfg"] = None
        if part.get("pretrained"):
            part["pretrained"] = False if part["pretrained"] is True else None


def is_pretrained(model: dict) -> bool:
    plain = copy.deepcopy(model)
    skip_pretrained(plain)
    return plain != model


def set_weights(cfg: Config, weights: str | Path) -> None:
    skip_pretrained(cfg.model)
    cfg.needs_weights = False
    cfg.load_from = None if weights == "none" else str(weights)
    if weights == "none":
        # Frozen random layers would stay random.
        cfg.get("optim_wrapper", {}).pop("backbone_lr_mult", None)
        for part in nested_dicts(cfg.model):
            if "frozen_stages" in part:
                part["frozen_stages"] = -1
            if "norm_eval" in part:
                part["norm_eval"] = False
            if part.get("requires_grad") is False:
                part["requires_grad"] = True


def set_amp(cfg: Config, enabled: bool) -> None:
    if cfg.optim_wrapper.get("type", "OptimWrapper") in ("OptimWrapper", "AmpOptimWrapper"):
        cfg.optim_wrapper.type = "mmplant.MixedPrecision"
        cfg.optim_wrapper.pop("loss_scale", None)
    cfg.optim_wrapper.amp = enabled
