"""Two bfloat16 gradients of depthwise convolutions that a CPU computes many times too slowly.

They are the input's at stride 2, and the weight's beyond 3x3. Each is a forward convolution here.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.grad import conv2d_weight


def _input_gradient(gradient: Tensor, x: Tensor, weight: Tensor, stride: int) -> Tensor:
    if stride > 1:
        spread = torch.zeros_like(x)
        spread[:, :, ::stride, ::stride] = gradient
        gradient = spread
    return F.conv2d(gradient, weight.flip(2, 3), padding=weight.shape[2] // 2, groups=len(weight))


def _weight_gradient(gradient: Tensor, x: Tensor, weight: Tensor, stride: int) -> Tensor:
    channels, _, side, _ = weight.shape
    if side <= 3:
        return conv2d_weight(x, weight.shape, gradient, stride, side // 2, groups=channels)
    # Every channel of every photo is a group, whose kernel is its own output's gradient.
    maps = F.pad(x, [side // 2] * 4).permute(2, 3, 0, 1).flatten(2)[None].permute(0, 3, 1, 2)
    kernels = gradient.flatten(0, 1)[:, None]
    sums = F.conv2d(maps, kernels, dilation=stride, groups=len(kernels))[0, :, :side, :side]
    return sums.unflatten(0, (-1, channels, 1)).sum(0)


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return F.conv2d(x, weight, None, stride, weight.shape[2] // 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple:  # type: ignore[override]
        x, weight = ctx.saved_tensors
        given = (gradient, x, weight, ctx.stride)
        return (
            _input_gradient(*given) if ctx.needs_input_grad[0] else None,
            _weight_gradient(*given) if ctx.needs_input_grad[1] else None,
            None,
        )


class _DepthwiseConv2d(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        if x.dtype == torch.bfloat16 and x.is_cpu and self.training:
            return _Depthwise.apply(x, self.weight.bfloat16(), self.stride[0])
        return super().forward(x)


def speed_up_depthwise(model: nn.Module) -> None:
    for layer in model.modules():
        if type(layer) is nn.Conv2d and 1 < layer.groups == layer.in_channels == layer.out_channels:
            side, stride = layer.kernel_size[0], layer.stride[0]
            shape = (layer.kernel_size, layer.stride, layer.padding, layer.dilation)
            plain = shape == ((side, side), (stride, stride), (side // 2, side // 2), (1, 1))
            plain &= side % 2 == 1 and layer.bias is None and layer.padding_mode == "zeros"
            if plain and (stride > 1 or side > 3):
                layer.__class__ = _DepthwiseConv2d
