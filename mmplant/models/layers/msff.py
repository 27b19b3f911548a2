from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mmplant.models.layers.conv import ConvNorm
from mmplant.registry import MODELS


@MODELS.register_module()
class MSFF(nn.Module):
    """TDD-YOLO's multi-scale feature fusion (doi 10.1371/journal.pone.0334989)."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        dilations: Sequence[int] = (1, 2, 4, 8),
        scale: float = 1.0,
    ) -> None:
        super().__init__()
        part = out_channels // len(dilations)
        self.expand = ConvNorm(in_channels, part * len(dilations))
        self.branches = nn.ModuleList(ConvNorm(part, part, 3, dilation=d) for d in dilations)
        self.merge = ConvNorm(part * len(dilations), out_channels)
        self.shortcut = ConvNorm(in_channels, out_channels)
        self.scale = scale

    def forward(self, x: Tensor) -> Tensor:
        outputs: list[Tensor] = []
        parts = self.expand(x).chunk(len(self.branches), 1)
        for branch, part in zip(self.branches, parts, strict=True):
            outputs.append(branch(part + outputs[-1] if outputs else part))
        return torch.add(self.shortcut(x), self.merge(torch.cat(outputs, 1)), alpha=self.scale)
