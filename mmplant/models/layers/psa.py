"""Partial self-attention (Wang et al. 2024, YOLOv10), stacked as in YOLO11."""

import torch
from torch import Tensor, nn

from mmplant.models.layers.conv import ConvNorm
from mmplant.registry import MODELS


class SelfAttention(nn.Module):
    """Heads of 64 channels with half-width keys, and a depthwise convolution for position."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.heads = max(channels // 64, 1)
        width = channels // self.heads
        self.widths = [width // 2, width // 2, width]
        self.qkv = ConvNorm(channels, self.heads * sum(self.widths), act=False)
        self.position = ConvNorm(channels, channels, 3, groups=channels, act=False)
        self.project = ConvNorm(channels, channels, act=False)

    def forward(self, x: Tensor) -> Tensor:
        batch, channels, height, width = x.shape

        def to_map(tokens: Tensor) -> Tensor:
            return (
                tokens.transpose(1, 2).reshape(batch, height, width, channels).permute(0, 3, 1, 2)
            )

        tokens = self.qkv(x).permute(0, 2, 3, 1).reshape(batch, -1, self.heads, sum(self.widths))
        query, key, value = tokens.transpose(1, 2).split(self.widths, -1)
        attention = (query * self.widths[0] ** -0.5 @ key.transpose(2, 3)).softmax(-1)
        return self.project(to_map(attention @ value) + self.position(to_map(value)))


class PSABlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.attention = SelfAttention(channels)
        self.mlp = nn.Sequential(
            ConvNorm(channels, 2 * channels), ConvNorm(2 * channels, channels, act=False)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention(x)
        return x + self.mlp(x)


@MODELS.register_module()
class C2PSA(nn.Module):
    """Half of the channels go through `depth` attention blocks."""

    def __init__(self, in_channels: int, depth: int = 1) -> None:
        super().__init__()
        self.enter = ConvNorm(in_channels, in_channels)
        self.blocks = nn.Sequential(*(PSABlock(in_channels // 2) for _ in range(depth)))
        self.fuse = ConvNorm(in_channels, in_channels)

    def forward(self, x: Tensor) -> Tensor:
        kept, attended = self.enter(x).chunk(2, 1)
        return self.fuse(torch.cat([kept, self.blocks(attended)], 1))
