from collections.abc import Callable
from typing import Any

import torch
from mmengine.hooks import Hook
from torch import Tensor, nn

from mmplant.compat.devices import record_graphs
from mmplant.engine.runner import unwrap
from mmplant.registry import HOOKS

# Other layers may branch on their input or draw Python's random numbers, which a graph freezes.
_STATIC = ("torch.nn.", "mmplant.", "mmengine.")


class _Method(nn.Module):
    def __init__(self, model: nn.Module, method: Callable) -> None:
        super().__init__()
        self.model, self.forward = model, method


class Replay:
    """Stands in for one method of a model, and replays its training passes as CUDA graphs."""

    def __init__(self, model: nn.Module, method: Callable[[Tensor], Any]) -> None:
        self.model, self.method = model, method
        self.modules, self.parameters = list(model.modules()), list(model.parameters())
        self.recorded_for: tuple | None = None

    def __call__(self, inputs: Tensor) -> Any:
        hooked = any(
            m._forward_hooks or m._forward_pre_hooks or m._backward_hooks for m in self.modules
        )
        if hooked or not (self.model.training and torch.is_grad_enabled()):
            return self.method(inputs)
        state = (
            inputs.shape,
            [module.training for module in self.modules],
            [parameter.requires_grad for parameter in self.parameters],
        )
        if self.recorded_for is None:
            self.recorded_for, self.graphed = state, self._record(inputs)
        return (
            self.graphed(inputs, *self.learned)
            if state == self.recorded_for
            else self.method(inputs)
        )

    def _record(self, inputs: Tensor) -> Callable:
        wrapper = _Method(self.model, self.method)
        learned = {name: p for name, p in wrapper.named_parameters() if p.requires_grad}
        self.learned = list(learned.values())

        def run(inputs: Tensor, *parameters: Tensor) -> Any:
            return torch.func.functional_call(
                wrapper, dict(zip(learned, parameters, strict=True)), (inputs,)
            )

        # Recording on aliases keeps DistributedDataParallel's gradient hooks out of the graph.
        aliases = [parameter.detach().requires_grad_() for parameter in self.learned]
        buffers = [(buffer, buffer.clone()) for buffer in self.model.buffers()]
        graphed = record_graphs(run, (inputs.clone(), *aliases))
        for buffer, before in buffers:  # the warm-up moved batch norm's statistics
            buffer.copy_(before)
        return graphed


@HOOKS.register_module()
class CudaGraphHook(Hook):
    """Launches the network's forward and backward passes as one CUDA graph each.

    A small model otherwise leaves the GPU waiting for Python. Steps run the ordinary way when
    the input size or the frozen layers change, when a layer has a hook, and under gradient
    accumulation, since a replay overwrites the gradients of the one before.

    Args:
        method: The model's method from a batch of photos to tensors.
    """

    def __init__(self, method: str = "_forward") -> None:
        self.method = method

    def before_train(self, runner: Any) -> None:
        model = unwrap(runner.model)
        static = all(
            type(module).__module__.startswith(_STATIC) and not isinstance(module, nn.SyncBatchNorm)
            for module in model.modules()
        )
        # Only MixedPrecision turns off autocast's cache.
        plain_steps = (
            hasattr(runner.optim_wrapper, "scaler")
            and runner.optim_wrapper._accumulative_counts == 1
        )
        if static and plain_steps and next(model.parameters()).is_cuda:
            setattr(model, self.method, Replay(model, getattr(model, self.method)))

    def after_train(self, runner: Any) -> None:
        vars(unwrap(runner.model)).pop(self.method, None)
