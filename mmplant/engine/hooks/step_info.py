import math
import random
from typing import Any

import numpy as np
import torch
from mmengine.hooks import RuntimeInfoHook

from mmplant.errors import InputError
from mmplant.registry import HOOKS


def diverged(runner: Any, what: str) -> InputError:
    kept = "The checkpoints hold the last good epoch. " if runner.epoch else ""
    return InputError(
        f"Training diverged at step {runner.iter + 1}: {what} not finite. {kept}Start a new run "
        "with a lower rate (--cfg-options optim_wrapper.optimizer.lr=...), or with --no-amp."
    )


@HOOKS.register_module()
class StepInfoHook(RuntimeInfoHook):
    """MMEngine's `RuntimeInfoHook`, but it fetches a GPU's losses only every `interval` steps.

    It also stops on a loss that is not finite, and seeds each epoch on its own, so that a
    resumed run draws the same numbers as an unbroken one.
    """

    def __init__(self, interval: int = 10) -> None:
        self.interval = interval
        self.pending: list[tuple[str, torch.Tensor]] = []

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        super().before_train_iter(runner, batch_idx, data_batch)
        if batch_idx == 0:
            seed = int(
                np.random.default_rng([runner.seed, runner.epoch, runner.rank]).integers(2**32)
            )
            for seed_generator in (random.seed, np.random.seed, torch.manual_seed):
                seed_generator(seed)

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: dict | None = None
    ) -> None:
        self.pending += [(key, torch.as_tensor(x).detach()) for key, x in (outputs or {}).items()]
        if not self.pending:
            return
        device = self.pending[0][1].device
        due = batch_idx == 0 or self.every_n_inner_iters(batch_idx, self.interval)
        if due or device.type == "cpu" or self.end_of_epoch(runner.train_dataloader, batch_idx):
            values = torch.stack([x.to(device, torch.float32) for _, x in self.pending]).tolist()
            for (key, _), value in zip(self.pending, values, strict=True):
                if "loss" in key and not math.isfinite(value):
                    raise diverged(runner, "the loss is")
                runner.message_hub.update_scalar(f"train/{key}", value)
            self.pending.clear()
