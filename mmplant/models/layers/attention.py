"""The attention layers that TDD-YOLO's paper compares with CSAF."""

import math

import torch
from torch import Tensor, nn

from mmplant.models.layers.conv import squeeze_mlp
from mmplant.registry import MODELS


def _channel_summary(x: Tensor) -> Tensor:
    return torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1)


@MODELS.register_module()
class CBAM(nn.Module):
    """A channel gate, then a spatial gate (Woo et al. 2018)."""

    def __init__(self, in_channels: int, reduction: int = 16) -> None:
        super().__init__()
        self.channel = squeeze_mlp(in_channels, reduction)
        self.spatial = nn.Conv2d(2, 1, 7, padding=3, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        mean, peak = x.mean((2, 3), keepdim=True), x.amax((2, 3), keepdim=True)
        x = x * (self.channel(mean) + self.channel(peak)).sigmoid()
        return x * self.spatial(_channel_summary(x)).sigmoid()


@MODELS.register_module()
class ECA(nn.Module):
    """A channel gate from a 1D convolution over the channels' means (Wang et al. 2020)."""

    def __init__(self, in_channels: int) -> None:
        super().__init__()
        kernel = int((math.log2(in_channels) + 1) / 2) | 1
        self.mix = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.mix(x.mean((2, 3))[:, None]).sigmoid()[:, 0, :, None, None]


@MODELS.register_module()
class LSK(nn.Module):
    """Large selective kernels (Li et al. 2023): each place weighs a 5 and a 23 cell view."""

    def __init__(self, in_channels: int) -> None:
        super().__init__()
        width, half = in_channels, in_channels // 2
        self.near = nn.Conv2d(width, width, 5, padding=2, groups=width)
        self.far = nn.Conv2d(width, width, 7, padding=9, dilation=3, groups=width)
        self.near_out, self.far_out = nn.Conv2d(width, half, 1), nn.Conv2d(width, half, 1)
        self.select = nn.Conv2d(2, 2, 7, padding=3)
        self.project = nn.Conv2d(half, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        near = self.near(x)
        near, far = self.near_out(near), self.far_out(self.far(near))
        weights = self.select(_channel_summary(torch.cat([near, far], 1))).sigmoid()
        return x * self.project(near * weights[:, :1] + far * weights[:, 1:])
