"""Layers that halve or double a map's size."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmplant.models.layers.conv import ConvNorm
from mmplant.registry import MODELS


@MODELS.register_module()
class AConv(nn.Module):
    """YOLOv9's small downsampling: a 2x2 blur, then a stride-2 convolution."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.strided = ConvNorm(in_channels, out_channels, 3, 2)

    def forward(self, x: Tensor) -> Tensor:
        return self.strided(F.avg_pool2d(x, 2, 1))


@MODELS.register_module()
class ADown(nn.Module):
    """YOLOv9's downsampling: after a blur, half the channels are convolved and half pooled."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.strided = ConvNorm(in_channels // 2, out_channels // 2, 3, 2)
        self.pooled = ConvNorm(in_channels // 2, out_channels // 2)

    def forward(self, x: Tensor) -> Tensor:
        first, second = F.avg_pool2d(x, 2, 1).chunk(2, 1)
        return torch.cat([self.strided(first), self.pooled(F.max_pool2d(second, 3, 2, 1))], 1)


@MODELS.register_module()
class SCDown(nn.Module):
    """YOLOv10's downsampling: a 1x1 sets the width, and a depthwise 3x3 the size."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.widen = ConvNorm(in_channels, out_channels)
        self.strided = ConvNorm(out_channels, out_channels, 3, 2, out_channels, act=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.strided(self.widen(x))


@MODELS.register_module()
class LearnedUpsample(nn.ConvTranspose2d):
    """YOLOv6's upsampling."""

    def __init__(self, in_channels: int) -> None:
        super().__init__(in_channels, in_channels, 2, 2)
