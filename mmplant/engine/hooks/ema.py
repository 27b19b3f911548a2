from typing import Any

import torch
from mmengine.dist import all_reduce_params
from mmengine.hooks import Hook

from mmplant.engine.runner import unwrap
from mmplant.registry import HOOKS


@HOOKS.register_module()
class EMAHook(Hook):
    """Validates and saves a moving average of the weights and the batch-norm statistics.

    The average spans about the last `span` of the steps so far, which suits a run of any length,
    and never more than `max_steps`.
    """

    def __init__(self, span: float = 0.05, max_steps: int = 10_000) -> None:
        self.span, self.max_steps = span, max_steps
        self.resumed: dict[str, torch.Tensor] = {}

    def after_load_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        if runner._resume and "training_state_dict" in checkpoint:
            self.resumed = checkpoint["state_dict"]
            checkpoint["state_dict"] = checkpoint["training_state_dict"]

    def before_train(self, runner: Any) -> None:
        model = unwrap(runner.model)
        floats = {key: x for key, x in model.state_dict().items() if x.is_floating_point()}
        self.keys, self.live = list(floats), list(floats.values())
        self.average = [x.clone().copy_(self.resumed.pop(key, x)) for key, x in floats.items()]
        buffers = dict(model.named_buffers())
        self.buffers = [x for key, x in zip(self.keys, self.average, strict=True) if key in buffers]

    def after_train_iter(self, runner: Any, *args: Any, **kwargs: Any) -> None:
        steps = min(1 + self.span * runner.iter, self.max_steps)
        torch._foreach_lerp_(self.average, self.live, 1 / steps)

    def after_train_epoch(self, runner: Any) -> None:
        all_reduce_params(self.buffers, op="mean")  # each rank saw its own batches

    def before_val_epoch(self, runner: Any) -> None:
        if hasattr(self, "live"):
            self.stash = torch._foreach_mul(self.live, 1)
            torch._foreach_copy_(self.live, self.average)

    def after_val_epoch(self, runner: Any, metrics: dict | None = None) -> None:
        if hasattr(self, "stash"):
            torch._foreach_copy_(self.live, self.stash)
            del self.stash

    def before_save_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        trained = checkpoint["state_dict"]
        if "optimizer" in checkpoint:
            checkpoint["training_state_dict"] = trained
        checkpoint["state_dict"] = trained | dict(zip(self.keys, self.average, strict=True))
