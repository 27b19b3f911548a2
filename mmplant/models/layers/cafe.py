import torch
from torch import Tensor, nn

from mmplant.models.layers.conv import ConvNorm, separable, squeeze_mlp
from mmplant.registry import MODELS


class _StripBranch(nn.Module):
    """Two crossed strip convolutions, each followed by a gate, then a dilated one."""

    def __init__(self, in_channels: int, width: int, kernel: tuple[int, int]) -> None:
        super().__init__()
        self.along = nn.Sequential(ConvNorm(in_channels, width), ConvNorm(width, 2 * width, kernel))
        self.across = ConvNorm(2 * width, 2 * width, (kernel[1], kernel[0]))
        self.context = separable(2 * width, 2 * width, dilation=5)

    def forward(self, x: Tensor, first_gate: Tensor, second_gate: Tensor) -> Tensor:
        return self.context(self.across(self.along(x) * first_gate) * second_gate)


@MODELS.register_module()
class CAFE(nn.Module):
    """TDD-YOLO's row- and column-gated enhancement (doi 10.1371/journal.pone.0334989)."""

    def __init__(self, in_channels: int) -> None:
        super().__init__()
        width = in_channels // 8
        self.gate_input = ConvNorm(in_channels, 2 * width)
        self.gate_mlp = squeeze_mlp(2 * width, reduction=16)
        self.local = nn.Sequential(
            ConvNorm(in_channels, 2 * width), ConvNorm(2 * width, 2 * width, 3)
        )
        self.rows_first = _StripBranch(in_channels, width, (1, 3))
        self.columns_first = _StripBranch(in_channels, width, (3, 1))
        self.fuse = ConvNorm(6 * width, in_channels, act=False)
        self.shortcut = ConvNorm(in_channels, in_channels, act=False)

    def forward(self, x: Tensor) -> Tensor:
        summary = self.gate_input(x)
        rows = self.gate_mlp(summary.mean(3, keepdim=True)).sigmoid()
        columns = self.gate_mlp(summary.mean(2, keepdim=True)).sigmoid()
        branches = [
            self.local(x),
            self.rows_first(x, rows, columns),
            self.columns_first(x, columns, rows),
        ]
        return (self.fuse(torch.cat(branches, 1)) + self.shortcut(x)).relu()
