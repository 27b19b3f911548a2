"""`tools/test.py` and `mim test`: scores a checkpoint in the model that a config describes."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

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
from mmplant.inference.prediction import Prediction
from mmplant.inference.predictor import Predictor
from mmplant.inference.scoring import test
from mmplant.inference.torch_runtime import TorchRuntime


class _RankPredictor(Predictor):
    """Each rank predicts its share of the photos, and all get the whole result."""

    def stream(self, photos: list[Path], conf: float, max_det: int) -> Iterator[Prediction]:
        rank, ranks = dist.get_dist_info()
        self.writes = rank == 0
        shares = dist.all_gather_object(list(super().stream(photos[rank::ranks], conf, max_det)))
        return (shares[index % ranks][index // ranks] for index in range(len(photos)))


def score_config(
    config: str,
    checkpoint: str,
    data: str | None = None,
    *,
    cfg_options: dict[str, Any] | None = None,
    launcher: str = "none",
    device: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Takes the options of `mmplant.test`. Without `data`, the config's own dataset applies."""
    cfg = configs.load_config(config, cfg_options)
    name = Path(cfg.filename).stem
    device = str(start_device(device, launcher, cfg.get("env_cfg", {}).get("dist_cfg")))
    if not dist.is_main_process():
        logging.getLogger("mmplant").setLevel(logging.ERROR)
    if "://" not in checkpoint:
        checkpoint = str(find_checkpoint(Path(checkpoint)))
    if data is None and (cfg.get("test_dataloader") or not configs.uses_our_data(cfg)):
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
    predictor = _RankPredictor(card, TorchRuntime(card, stored["state_dict"], device))
    return test(checkpoint, data or cfg.get("data", {}).get("root"), predictor=predictor, **options)


def _run_own_test(cfg: Config, name: str, checkpoint: str, launcher: str, out: str | None) -> dict:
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
    return metrics
