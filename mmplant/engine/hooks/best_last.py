import csv
import io
import logging
from pathlib import Path
from typing import Any

import torch
from mmengine.dist import is_main_process
from mmengine.hooks import Hook

from mmplant.compat.checkpoints import read_checkpoint
from mmplant.data.files import atomic_write
from mmplant.data.split_file import parse_split
from mmplant.engine.hooks.step_info import diverged
from mmplant.engine.runs import BEST, HISTORY, LAST, SPLIT, write_metrics
from mmplant.registry import HOOKS

logger = logging.getLogger("mmplant")


def epoch_losses(runner: Any) -> dict[str, float]:
    """The means over the latest epoch."""
    steps = len(runner.train_dataloader)
    scalars = runner.message_hub.log_scalars.items()
    return {key[6:]: float(log.mean(steps)) for key, log in scalars if key.startswith("train/loss")}


@HOOKS.register_module()
class BestLastHook(Hook):
    """Writes best.pth, last.pth, history.csv and metrics.json, and stops a run that has stalled.

    It saves between epochs, when validation, the schedule and every other hook are done.

    Args:
        monitor: The metric to raise; by default the evaluator's first.
        patience: Stop after this many epochs with no better score; 0 never stops.
    """

    priority = "HIGHEST"

    def __init__(self, monitor: str | None = None, patience: int = 0) -> None:
        self.monitor, self.patience = monitor, patience
        self.history: list[dict] = []
        self.best: dict[str, Any] = {}  # epoch, score and metrics of best.pth
        self.improved = False

    def after_load_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        if runner._resume:
            self.history = checkpoint["meta"].get("history", [])
            # From best.pth itself, which is an epoch ahead if the run died between the two files.
            if (best := Path(runner.work_dir, BEST)).exists():
                self.best = read_checkpoint(best)["meta"]["best"]

    def before_train(self, runner: Any) -> None:
        self.saved = runner.epoch
        self._stop_if_stalled(runner)

    def after_train_epoch(self, runner: Any) -> None:
        self.history.append({"epoch": runner.epoch + 1, **epoch_losses(runner)})

    def after_val_epoch(self, runner: Any, metrics: dict | None = None) -> None:
        if not (metrics and self.history):
            return
        scalars = {key: float(x) for key, x in metrics.items() if isinstance(x, int | float)}
        score = scalars[self.monitor or next(iter(scalars))]
        self.history[-1].update(scalars, score=score)
        if score >= self.best.get("score", score):
            summary = getattr(runner.val_loop.evaluator.metrics[0], "summary", scalars)
            self.best = {"epoch": runner.epoch, "score": score, "metrics": summary}
            self.improved = True
        self._stop_if_stalled(runner)

    def _stop_if_stalled(self, runner: Any) -> None:
        scored = [row for row in self.history if "score" in row]
        if self.patience and scored:
            peak = max(scored, key=lambda row: row["score"])["epoch"]
            if scored[-1]["epoch"] - peak >= self.patience:
                runner.train_loop.stop_training = True

    def before_train_epoch(self, runner: Any) -> None:
        self._save(runner)

    def after_train(self, runner: Any) -> None:
        self._save(runner)
        if runner.epoch < runner.max_epochs:
            logger.info(f"Stopped early: no better score for {self.patience} epochs or more.")
        if is_main_process() and self.best:
            folder = Path(runner.work_dir)
            about = {"split": "val", "photos": len(runner.val_dataloader.dataset)}
            if (folder / SPLIT).exists():
                about["leaking"] = parse_split(folder / SPLIT).leaking
            write_metrics(folder, {**about, "epoch": self.best["epoch"], **self.best["metrics"]})

    def _save(self, runner: Any) -> None:
        if runner.epoch == self.saved or not is_main_process():
            return
        self.saved = runner.epoch
        floats = [x for x in runner.model.state_dict().values() if x.is_floating_point()]
        if torch.stack(torch._foreach_norm(floats)).isnan().any():
            raise diverged(runner, "the weights are")
        meta = {"epoch": runner.epoch, "iter": runner.iter}
        if self.improved or not self.best:
            self.improved = False
            weights_only = dict(save_optimizer=False, save_param_scheduler=False)
            runner.save_checkpoint(
                runner.work_dir, BEST, meta={**meta, "best": self.best}, **weights_only
            )
        self._write_history(Path(runner.work_dir, HISTORY))
        runner.save_checkpoint(runner.work_dir, LAST, meta={**meta, "history": self.history})

    def _write_history(self, path: Path) -> None:
        columns = dict.fromkeys(key for row in self.history for key in row if key != "score")
        writer = csv.DictWriter(text := io.StringIO(), columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(self.history)
        with atomic_write(path) as file:
            file.write(text.getvalue().encode())
