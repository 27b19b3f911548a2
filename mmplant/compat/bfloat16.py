"""On a CPU, bfloat16 gives a stride-2 convolution of a 1x1 map garbage for a weight gradient."""

from torch import Tensor, nn
from torch.nn import functional as F


def _widen(conv: nn.Module, inputs: tuple[Tensor]) -> Tensor | None:
    # The added zeros lie where the padding would, so the output is the same.
    return F.pad(inputs[0], (0, 1, 0, 1)) if inputs[0].shape[-2:] == (1, 1) else None


def mend_strided_convolutions(model: nn.Module) -> None:
    for layer in model.modules():
        halves = isinstance(layer, nn.Conv2d) and layer.stride == (2, 2)
        if halves and (layer.kernel_size, layer.padding) == ((3, 3), (1, 1)):
            layer.register_forward_pre_hook(_widen)
