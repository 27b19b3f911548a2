"""Area attention and residual ELAN (Tian et al. 2025, YOLOv12)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmplant.models.layers.conv import ConvNorm
from mmplant.models.layers.csp import C3
from mmplant.registry import MODELS

HEAD_WIDTH = 32


class AreaAttention(nn.Module):
    """Self-attention within each of `areas` equal runs of cells, taken row by row."""

    def __init__(self, channels: int, areas: int) -> None:
        super().__init__()
        self.areas, self.heads = areas, channels // HEAD_WIDTH
        self.qkv = ConvNorm(channels, 3 * channels, act=False)
        self.position = ConvNorm(channels, channels, 7, groups=channels, act=False)
        self.project = ConvNorm(channels, channels, act=False)

    def forward(self, x: Tensor) -> Tensor:
        cells = x.permute(0, 2, 3, 1).shape
        tokens = self.qkv(x).permute(0, 2, 3, 1)
        tokens = tokens.reshape(cells[0] * self.areas, -1, self.heads, 3 * HEAD_WIDTH)
        query, key, value = tokens.transpose(1, 2).split(HEAD_WIDTH, -1)
        attended, values = (
            part.transpose(1, 2).reshape(cells).permute(0, 3, 1, 2)
            for part in (F.scaled_dot_product_attention(query, key, value), value)
        )
        return self.project(attended + self.position(values))


class AreaBlock(nn.Module):
    def __init__(self, channels: int, areas: int, mlp_ratio: float) -> None:
        super().__init__()
        hidden = int(channels * mlp_ratio)
        self.attention = AreaAttention(channels, areas)
        self.mlp = nn.Sequential(ConvNorm(channels, hidden), ConvNorm(hidden, channels, act=False))

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention(x)
        return x + self.mlp(x)


@MODELS.register_module()
class RELAN(nn.Module):
    """A chain of `depth` units at half the width, whose every output is fused.

    Args:
        areas: Makes each unit two attention blocks over so many areas. Without it, a unit is a C3.
        residual: Adds the result to the input, scaled by learned factors that start at 0.01.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        depth: int = 1,
        areas: int | None = None,
        mlp_ratio: float = 2.0,
        residual: bool = False,
    ) -> None:
        super().__init__()
        hidden = out_channels // 2
        self.enter = ConvNorm(in_channels, hidden)
        self.blocks = nn.ModuleList(
            nn.Sequential(*(AreaBlock(hidden, areas, mlp_ratio) for _ in range(2)))
            if areas
            else C3(hidden, hidden, 2, kernel=3)
            for _ in range(depth)
        )
        self.fuse = ConvNorm((1 + depth) * hidden, out_channels)
        self.gamma = nn.Parameter(torch.full((out_channels,), 0.01)) if residual else None

    def forward(self, x: Tensor) -> Tensor:
        outputs = [self.enter(x)]
        for block in self.blocks:
            outputs.append(block(outputs[-1]))
        y = self.fuse(torch.cat(outputs, 1))
        return y if self.gamma is None else x + self.gamma.view(1, -1, 1, 1).to(y.dtype) * y
