import sys
import time
from typing import Any

from mmengine.dist import is_main_process
from mmengine.hooks import Hook
from tqdm import tqdm

from mmplant.engine.hooks.best_last import epoch_losses
from mmplant.registry import HOOKS


@HOOKS.register_module()
class ProgressHook(Hook):
    """One bar for the whole run, with the time left, and a line for each validation."""

    priority = "LOW"
    bar: tqdm | None = None

    def before_train(self, runner: Any) -> None:
        if is_main_process():
            self.bar = tqdm(
                initial=runner.iter,
                total=runner.max_iters,
                disable=None,  # in a log file, the lines are enough
                leave=False,
                smoothing=0,  # the mean speed, which includes validation
                bar_format="{desc}{percentage:3.0f}%|{bar}| {elapsed}, {remaining} left",
            )
            self.start_time, self.start_step = time.monotonic(), runner.iter

    def before_train_epoch(self, runner: Any) -> None:
        if self.bar is not None:
            self.bar.set_description(f"epoch {runner.epoch + 1}/{runner.max_epochs}")

    def after_train_iter(self, runner: Any, *args: Any, **kwargs: Any) -> None:
        if self.bar is not None:
            self.bar.update()

    def after_val_epoch(self, runner: Any, metrics: dict | None = None) -> None:
        if self.bar is None:
            return
        figures = {"loss": epoch_losses(runner)["loss"], **(metrics or {})}
        line = "  ".join(f"{key} {x:.3f}" for key, x in figures.items() if isinstance(x, float))
        pace = (time.monotonic() - self.start_time) / (runner.iter - self.start_step)
        left = tqdm.format_interval(pace * (runner.max_iters - runner.iter))
        tqdm.write(f"epoch {runner.epoch}/{runner.max_epochs}  {line}  {left} left", sys.stderr)

    def after_train(self, runner: Any) -> None:
        if self.bar is not None:
            self.bar.close()
