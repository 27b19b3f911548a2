"""`tools/test.py` and `mim test`: scores a checkpoint in the model that a config describes."""

import logging
import os
from pathlib import Path
from typing import Any, NamedTuple

from mmengine import Config, dist
from mmengine.runner.checkpoint import CheckpointLoader

from mmplant.compat.checkpoints import to_plain
from mmplant.compat.devices import start_device
from mmplant.engine import config as configs
from mmplant.engine.card import ModelCard
from mmplant.engine.runner import Runner
from mmplant.engine.runs import METRICS, find_checkpoint, new_folder, write_metrics
from mmplant.errors import InputError
from mmplant.inference.outputs import refuse_to_overwrite
from mmplant.inference.predictor import PathLike, Predictor
from mmplant.inference.scoring import Ranks, Scored, evaluate
from mmplant.inference.torch_runtime import TorchRuntime


class OwnScores(NamedTuple):
    """From a config's own dataset and evaluator. `folder` is None on all but the first rank."""

    metrics: dict[str, Any]
    folder: Path | None


def score_config(
    config: PathLike,
    checkpoint: PathLike,
    data: PathLike | None = None,
    *,
    cfg_options: dict[str, Any] | None = None,
    launcher: str = "none",
    device: str | None = None,
    **options: Any,
) -> Scored | OwnScores:
    """Takes the options of `mmplant.test`. Without `data`, the config's own dataset applies."""
    cfg, checkpoint = configs.load_config(os.fspath(config), cfg_options), os.fspath(checkpoint)
    name = Path(cfg.filename).stem
    device = str(start_device(device, launcher, cfg.get("env_cfg", {}).get("dist_cfg")))
    if not dist.is_main_process():
        logging.getLogger("mmplant").setLevel(logging.ERROR)
    if "://" not in checkpoint:
        checkpoint = str(find_checkpoint(Path(checkpoint)))
    if data is None and (cfg.get("test_dataloader") or not configs.uses_our_data(cfg)):
        if options.get("robustness") or options.get("tile") or options.get("class_map"):
            raise InputError("--robustness, --tile and --class-map need --data with this config.")
        return _run_own_test(cfg, name, checkpoint, launcher, options.get("out"))

    stored = CheckpointLoader.load_checkpoint(checkpoint, "cpu", logger="silent")
    meta = stored.get("meta", {})
    classes = (meta.get("dataset_meta") or {}).get("classes")
    if not classes:
        raise InputError(
            f"{checkpoint} does not name its classes, so --data cannot be matched to it."
        )
    if not configs.uses_our_data(cfg):
        configs.adopt(cfg)
    configs.set_num_classes(cfg, len(classes))
    size = (cfg_options or {}).get("img_size") or meta.get("mmplant", cfg)["img_size"]
    configs.set_img_size(cfg, size)
    scope = cfg.get("default_scope", "mmengine")
    card = ModelCard(name, configs.task_of(cfg), list(classes), size, to_plain(cfg.model), scope)
    card.trained.extend(meta.get("mmplant", {}).get("trained", ()))
    predictor = Predictor(card, TorchRuntime(card, stored["state_dict"], device))
    ranks = Ranks(dist.get_rank(), dist.get_world_size(), dist.all_gather_object)
    data = data or cfg.get("data", {}).get("root")
    return evaluate(checkpoint, data, predictor=predictor, ranks=ranks, **options)


def _run_own_test(
    cfg: Config, name: str, checkpoint: str, launcher: str, out: str | None
) -> OwnScores:
    if not cfg.get("test_dataloader"):  # as in our configs, the validation set stands in
        cfg.update(test_dataloader=cfg.val_dataloader, test_evaluator=cfg.val_evaluator)
        cfg.test_cfg = {}
    if out is not None:
        refuse_to_overwrite(Path(out), METRICS)
    folders = [out or (dist.is_main_process() and new_folder(Path("work_dirs"), "test"))]
    dist.broadcast_object_list(folders)
    configs.skip_pretrained(cfg.model)
    cfg.update(load_from=checkpoint, resume=False, launcher=launcher)
    runner = Runner.in_folder(cfg, Path(str(folders[0])), name)
    metrics = to_plain(runner.test())
    if dist.is_main_process():
        metrics = getattr(runner.test_evaluator.metrics[0], "summary", metrics)
        write_metrics(Path(runner.work_dir), metrics)
    return OwnScores(metrics, Path(runner.work_dir) if dist.is_main_process() else None)
