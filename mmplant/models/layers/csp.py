"""Cross-stage partial blocks (Wang et al. 2020, CSPNet) in the forms that YOLO11 uses."""

import torch
from torch import Tensor, nn

from mmplant.models.layers.conv import ConvNorm
from mmplant.registry import MODELS


class Bottleneck(nn.Module):
    def __init__(self, channels: int, hidden: int, kernel: int, shortcut: bool) -> None:
        super().__init__()
        self.first = ConvNorm(channels, hidden, kernel)
        self.second = ConvNorm(hidden, channels, 3)
        self.shortcut = shortcut

    def forward(self, x: Tensor) -> Tensor:
        y = self.second(self.first(x))
        return x + y if self.shortcut else y


@MODELS.register_module()
class C3(nn.Module):
    """Half of the width goes through `depth` bottlenecks, and half around them."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        depth: int = 1,
        kernel: int = 1,
        shortcut: bool = True,
    ) -> None:
        super().__init__()
        half = out_channels // 2
        self.enter = ConvNorm(in_channels, half)
        self.bypass = ConvNorm(in_channels, half)
        self.blocks = nn.Sequential(
            *(Bottleneck(half, half, kernel, shortcut) for _ in range(depth))
        )
        self.fuse = ConvNorm(2 * half, out_channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.fuse(torch.cat([self.blocks(self.enter(x)), self.bypass(x)], 1))


@MODELS.register_module()
class C3k2(nn.Module):
    """A chain of blocks whose every output is fused. `nested` makes each block a C3."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        depth: int = 1,
        nested: bool = False,
        ratio: float = 0.5,
    ) -> None:
        super().__init__()
        self.hidden = hidden = int(out_channels * ratio)
        self.enter = ConvNorm(in_channels, 2 * hidden)
        self.blocks = nn.ModuleList(
            C3(hidden, hidden, 2, kernel=3) if nested else Bottleneck(hidden, hidden // 2, 3, True)
            for _ in range(depth)
        )
        self.fuse = ConvNorm((2 + depth) * hidden, out_channels)

    def forward(self, x: Tensor) -> Tensor:
        outputs = [self.enter(x)]
        x = outputs[0][:, self.hidden :]
        for block in self.blocks:
            outputs.append(x := block(x))
        return self.fuse(torch.cat(outputs, 1))
