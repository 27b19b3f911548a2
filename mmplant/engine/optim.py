"""The optimiser's groups, precision and schedule."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.optim import DefaultOptimWrapperConstructor, OptimWrapper, _ParamScheduler
from mmengine.registry import OPTIMIZERS
from mmengine.utils import digit_version
from torch import Tensor, nn

from mmplant.engine.runner import unwrap
from mmplant.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS, PARAM_SCHEDULERS

_MODERN_TORCH = digit_version(torch.__version__) >= digit_version("2.4.0")
_NATIVE_BFLOAT16 = _MODERN_TORCH and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class DecayWeightsOnly(DefaultOptimWrapperConstructor):
    """No weight decay on biases and norms, in few groups and a fused step.

    The wrapper's `backbone_lr_mult` multiplies the backbone's rate.
    A `paramwise_cfg` gets MMEngine's own rules instead, which make a group of each tensor.
    """

    def __call__(self, model: nn.Module) -> OptimWrapper:
        factor = self.optim_wrapper_cfg.pop("backbone_lr_mult", 1)
        if self.paramwise_cfg:
            return super().__call__(model)
        options = dict(self.optimizer_cfg)
        slow = set(unwrap(model).backbone.parameters()) if factor != 1 else ()
        groups = []
        for slowed, decayed in product((False, True), (True, False)):
            members = [
                p
                for p in model.parameters()
                if p.requires_grad and (p in slow, p.ndim > 1) == (slowed, decayed)
            ]
            if members or not slowed:
                rate = dict(lr=options["lr"] * factor) if slowed else {}
                groups.append(
                    dict(params=members, **rate, **{} if decayed else {"weight_decay": 0})
                )
        fusable = "fused" in inspect.signature(OPTIMIZERS.get(options["type"])).parameters
        if fusable and _MODERN_TORCH:
            options.setdefault("fused", True)
        optimizer = OPTIMIZERS.build(options, default_args=dict(params=groups))
        return OPTIM_WRAPPERS.build(
            {"type": "OptimWrapper", **self.optim_wrapper_cfg, "optimizer": optimizer}
        )


@OPTIM_WRAPPERS.register_module()
class MixedPrecision(OptimWrapper):
    """Float16 on a GPU and bfloat16 on a CPU. No part of a step waits for the device.

    Args:
        amp: By default, on for a GPU and for a CPU with bfloat16 instructions.
    """

    def __init__(self, amp: bool | None = None, dtype: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.device = get_device()
        pays = self.device == "cuda" or (self.device == "cpu" and _NATIVE_BFLOAT16)
        self.amp = pays if amp is None else amp
        self.dtype = getattr(torch, dtype or ("bfloat16" if self.device == "cpu" else "float16"))
        scaler = torch.amp.GradScaler if _MODERN_TORCH else torch.cuda.amp.GradScaler
        self.scaler = scaler(init_scale=2.0**10, enabled=self.amp and self.dtype == torch.float16)

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        # A CUDA graph cannot record a cached cast.
        precision = torch.autocast(self.device, self.dtype, self.amp, cache_enabled=False)
        with super().optim_context(model), precision:
            yield

    def backward(self, loss: Tensor, **kwargs: Any) -> None:
        super().backward(self.scaler.scale(loss), **kwargs)

    def step(self, **kwargs: Any) -> None:
        if self.clip_grad_kwargs:
            self.scaler.unscale_(self.optimizer)
            parameters = [p for group in self.optimizer.param_groups for p in group["params"]]
            self.clip_func(parameters, **self.clip_grad_kwargs)
        self.scaler.step(self.optimizer, **kwargs)
        self.scaler.update()

    def state_dict(self) -> dict:
        return {**super().state_dict(), "scaler": self.scaler.state_dict()}

    def load_state_dict(self, state_dict: dict) -> None:
        if scaler := state_dict.pop("scaler", None):
            self.scaler.load_state_dict(scaler)
        super().load_state_dict(state_dict)


@PARAM_SCHEDULERS.register_module()
class WarmupDecayLR(_ParamScheduler):
    """Rises over the `warmup` share of the run, then falls in a line to `final` of the peak."""

    def __init__(
        self,
        optimizer: Any,
        end: int,
        warmup: float = 0.05,
        final: float = 0.01,
        by_epoch: bool = False,
    ) -> None:
        self.rise, self.final = max(round(warmup * end), 1), final
        super().__init__(optimizer, "lr", end=end, by_epoch=by_epoch)

    def _get_value(self) -> list[float]:
        step = self.last_step + 1
        fallen = max(step - self.rise, 0) / max(self.end - self.rise, 1)
        factor = min(step / self.rise, 1) * (1 - (1 - self.final) * fallen)
        return [peak * factor for peak in self.base_values]
