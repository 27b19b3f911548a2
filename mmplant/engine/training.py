"""`mmplant.train`: from a config and a dataset to a run folder."""

import copy
import logging
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from mmengine import Config, dist

from mmplant.compat.checkpoints import require_reachable
from mmplant.compat.devices import start_device
from mmplant.compat.memory import keep_freed_memory
from mmplant.data.classes import find_class_map
from mmplant.data.dataset import Dataset
from mmplant.data.files import atomic_write
from mmplant.data.split_file import parse_split
from mmplant.data.splits import DataOptions, load_split, prepare_split, save_split
from mmplant.engine import config as configs
from mmplant.engine.card import nested_dicts
from mmplant.engine.catalogue import find_config
from mmplant.engine.defaults import FOREIGN, MODELS, default_config, fit_to_data, left_to_choose
from mmplant.engine.runner import Runner
from mmplant.engine.runs import CONFIG, SPLIT, Run, find_checkpoint, new_folder
from mmplant.errors import InputError

logger = logging.getLogger("mmplant")
WORK_DIRS = Path("work_dirs")
PathLike = str | os.PathLike
T = TypeVar("T")


def train(
    config: PathLike | None = None,
    data: PathLike | None = None,
    *,
    work_dir: PathLike | None = None,
    resume: bool = False,
    device: str | None = None,
    launcher: str = "none",
    cfg_options: dict[str, Any] | None = None,
    **options: Any,
) -> Run:
    """Trains a model, as `mmplant train` does, and returns its run folder.

    Args:
        config: A config file or a short name; by default, one for the data's task.
        data: A dataset's folder or its data.yaml.
        options: `epochs`, `img_size`, `batch_size`, `weights`, `patience`, `seed`, `amp`, and
            the fields of `DataOptions`, such as `split_seed`, `group_by` and `keep_split`.
    """
    cfg, name = _starting_config(config, data, options.get("weights"), cfg_options)
    work_dir = work_dir or cfg.get("work_dir")
    resume = resume or bool(cfg.get("resume"))
    run = Run(Path(work_dir).expanduser()) if work_dir else None
    if resume and run is None:
        run = Run.latest(WORK_DIRS, *([name] if config or data else [FOREIGN, *MODELS.values()]))
    resuming = bool(resume and run and run.resume_point)
    if run and (resuming or (resume and run.started)):
        if config and name not in (run.name, Path(CONFIG).stem):
            raise InputError(
                f"{run.folder} is a run of {run.name}, not {name}. Name a new --work-dir."
            )
        cfg, name = _resumed_config(run, data, cfg_options, options), run.name
    else:
        apply_options(cfg, data, **options)
        check_config(cfg)
        if resume:
            logger.info(f"There is no run of {name} to resume, so this one starts anew.")

    if start_device(device, launcher, cfg.get("env_cfg", {}).get("dist_cfg")).type == "cpu":
        keep_freed_memory()
    if not dist.is_main_process():
        logger.setLevel(logging.WARNING)
    with ExitStack() as stack:
        cfg, run = _on_first_rank(partial(_prepare, cfg, name, run, resume, stack))
        cfg.launcher, cfg.resume = launcher, resuming
        if resuming:
            configs.set_weights(cfg, run.resume_point or "")
        Runner.in_folder(cfg, run.folder, name).train()
        dist.barrier()
    return run


def _starting_config(
    config: PathLike | None, data: PathLike | None, weights: PathLike | None, options: dict | None
) -> tuple[Config, str]:
    """The config and its name. With none given, a start from an earlier run takes that run's."""
    if config is None:
        options = options or {}
        data, weights = data or options.get("data.root"), weights or options.get("load_from")
        root, checkpoint = Path(data).expanduser().absolute() if data else None, None
        if weights and weights != "none" and "://" not in str(weights):
            checkpoint = find_checkpoint(Path(weights).expanduser())
        if checkpoint and (earlier := Run(checkpoint.parent)).started:
            return _config_of(earlier, root, options), earlier.name
        config = FOREIGN if "://" in str(weights) else default_config(root, checkpoint)
    source = find_config(os.fspath(config))
    return configs.load_config(source, options), source.stem


def _config_of(earlier: Run, root: Path | None, options: dict) -> Config:
    """For other photos, without the split options and the choices that were made for its own."""
    stored = configs.load_config(earlier.folder / CONFIG)
    moved = root and root != Path(stored.get("data", {}).get("root", ""))
    again = [key for key in stored.get("chosen", ()) if moved or key.endswith("val_interval")]
    cfg = configs.load_config(earlier.folder / CONFIG, dict.fromkeys(again, configs.AUTO) | options)
    cfg.pop("work_dir", None)
    if moved:
        cfg.data = {key[5:]: x for key, x in options.items() if key.startswith("data.")}
    return cfg


def apply_options(
    cfg: Config,
    data: PathLike | None,
    epochs: int | None = None,
    img_size: int | None = None,
    batch_size: int | None = None,
    weights: PathLike | None = None,
    patience: int | None = None,
    seed: int | None = None,
    amp: bool | None = None,
    **data_options: Any,
) -> None:
    for option, value, least in (
        ("epochs", epochs, 1),
        ("batch-size", batch_size, 1),
        ("patience", patience, 0),
        ("seed", seed, 0),
    ):
        if value is not None and not least <= value < 2**32:
            raise InputError(f"--{option} is {value}. Use a whole number from {least}.")
    if data is not None:
        data_options["root"] = str(Path(data).expanduser().absolute())
        if not configs.uses_our_data(cfg):
            logger.info("--data replaces this config's data loading, augmentation and scoring.")
            configs.adopt(cfg)
    if configs.uses_our_data(cfg):
        cfg.data = {**cfg.get("data", {}), **data_options}
        # In forms that MMEngine can write to config.py: it quotes neither paths nor keys.
        if cfg.data.get("group_by"):
            cfg.data.group_by = str(cfg.data.group_by)
        if class_map := find_class_map(cfg.data.get("class_map")):
            cfg.data.class_map = list(class_map.items())
        if (size := cfg.img_size if img_size is None else img_size) != configs.AUTO:
            configs.set_img_size(cfg, size)
    elif img_size or data_options:
        raise InputError(
            f"{cfg.filename} loads its own data, so size and split options need --data."
        )
    if epochs:
        configs.set_epochs(cfg, epochs)
    if batch_size:
        cfg.train_dataloader.batch_size = batch_size
    if weights := weights or cfg.get("load_from"):
        configs.set_weights(cfg, os.fspath(weights))
    elif any(x.get("frozen_stages", -1) >= 0 and not x.get("pretrained") for x in _timm_parts(cfg)):
        configs.set_weights(cfg, "none")
    if patience is not None:
        if cfg.get("default_hooks", {}).get("checkpoint", {}).get("type") != "mmplant.BestLastHook":
            raise InputError(f"--patience needs mmplant.BestLastHook in {cfg.filename}, or --data.")
        cfg.default_hooks.checkpoint.patience = patience
    if seed is not None:
        cfg.randomness = {**cfg.get("randomness", {}), "seed": seed}
    if amp is not None:
        configs.set_amp(cfg, amp)


def _timm_parts(cfg: Config) -> list[dict]:
    return [part for part in nested_dicts(cfg.model) if part.get("type") == "mmplant.TimmBackbone"]


def check_config(cfg: Config) -> None:
    counted = {"begin", "end", "milestones", "step_size", "T_max"}
    if "train_cfg.max_epochs" in left_to_choose(cfg) and any(
        counted & part.keys() for part in nested_dicts(cfg.get("param_scheduler"))
    ):
        raise InputError(
            f'The schedule of {cfg.filename} counts epochs, so max_epochs cannot be "auto".'
        )
    if configs.uses_our_data(cfg):
        if not cfg.data.get("root"):
            raise InputError("There is nothing to train on. Give a dataset with --data.")
        known = {"root", *(field.name for field in fields(DataOptions))}
        if unknown := sorted(cfg.data.keys() - known):
            raise InputError(f"{unknown[0]} is no option of training or of `data`.")
    elif keys := ", ".join(left_to_choose(cfg)):
        raise InputError(f'{cfg.filename} loads its own data, so nothing is "auto". Set {keys}.')
    if cfg.get("needs_weights"):
        raise InputError(
            f"{Path(cfg.filename).stem} starts from pretrained weights in its paper. "
            "Give --weights FILE, or --weights none to start from scratch."
        )


def _resumed_config(
    run: Run, data: PathLike | None, cfg_options: dict | None, options: dict[str, Any]
) -> Config:
    """The run's own config. Only the dataset's place and the patience may differ."""
    stored = configs.load_config(run.folder / CONFIG)
    apply_options(stored, data, patience=options.get("patience"))
    # One at a time, to name the one that differs.
    for option, value in {**options, "cfg_options": cfg_options}.items():
        asked = copy.deepcopy(stored)
        if option == "cfg_options":
            given = {k: v for k, v in (value or {}).items() if k not in ("resume", "work_dir")}
            asked.merge_from_dict({k: v for k, v in given.items() if v != configs.AUTO})
        else:
            apply_options(asked, None, **{option: value})
        if asked.to_dict() != stored.to_dict():
            raise InputError(
                f"--resume goes on with the settings in {run.folder / CONFIG}, but "
                f"--{option.replace('_', '-')} differs. Leave it out, or start a new run from "
                f"this one with --weights {run.folder}."
            )
    return stored


def _prepare(
    cfg: Config, name: str, run: Run | None, resume: bool, stack: ExitStack
) -> tuple[Config, Run]:
    """Locks the folder. For a new run, splits the data and stores the split and the config."""
    ours = configs.uses_our_data(cfg)
    if run and resume and run.resume_point:
        stack.enter_context(run.locked())
        if ours:
            load_split(run.folder / SPLIT, Path(cfg.data.root))
        logger.info(f"Resuming {run.resume_point}.")
        return cfg, run

    if ours:
        options = dict(cfg.data)
        options["class_map"] = find_class_map(options.get("class_map"))
        root = Path(options.pop("root")).expanduser()
        dataset = prepare_split(root, DataOptions(**options), _earlier_split(cfg))
        if dataset.task != configs.task_of(cfg):
            raise InputError(
                f"{root} is a {dataset.task} set, but {name} is a {configs.task_of(cfg)} model. "
                "`mmplant models` lists each model's task."
            )
        configs.set_num_classes(cfg, len(dataset.classes))
        choices = fit_to_data(cfg, dataset)
    for part in _timm_parts(cfg):
        if part.get("pretrained") and "." in part["name"]:  # with a tag, it names its repository
            require_reachable(f"timm/{part['name']}")
    run = run or Run(new_folder(WORK_DIRS, name))
    stack.enter_context(run.locked())
    run.start(name, resume)
    if ours:
        save_split(dataset, run.folder / SPLIT)
        for line in (*dataset.problems, *dataset.notes):
            logger.info(line)
        counts = ", ".join(f"{len(photos)} {split}" for split, photos in dataset.splits.items())
        classes = ", ".join(dataset.classes)
        logger.info(f"A {dataset.task} set. Photos: {counts}. Classes: {classes}.")
        for line in choices:
            logger.info(line)
    cfg.pop("resume", None)
    with atomic_write(run.folder / CONFIG) as file:
        file.write(cfg.pretty_text.encode())
    size = f" at {cfg.img_size} px" if ours else ""
    logger.info(f"Training {name}{size} in {run.folder}.")
    return cfg, run


def _earlier_split(cfg: Config) -> Dataset | None:
    """The split of the run that the starting weights come from, if it lies beside them."""
    if not cfg.get("load_from"):
        return None
    file = find_checkpoint(Path(cfg.load_from).expanduser()).with_name(SPLIT)
    return parse_split(file) if file.exists() else None


def _on_first_rank(work: Callable[[], T]) -> T:
    """Every rank gets the first rank's result, or its refusal."""
    outcome: list[Any] = [None]
    if dist.is_main_process():
        try:
            outcome[0] = work()
        except InputError as error:
            outcome[0] = error
    dist.broadcast_object_list(outcome)
    if isinstance(outcome[0], InputError):
        raise outcome[0]
    return outcome[0]
