from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mmplant.models.layers.conv import ConvNorm
from mmplant.registry import MODELS


@MODELS.register_module()
class LCFE(nn.Module):
    """PLD-YOLO's context module (doi 10.3389/fpls.2026.1923215).

    Dilated branches, summed with weights that the network chooses at each position.
    """

    def __init__(self, in_channels: int, dilations: Sequence[int] = (1, 2, 3)) -> None:
        super().__init__()
        count = len(dilations)
        self.branches = nn.ModuleList(
            ConvNorm(in_channels, in_channels, 3, dilation=dilation) for dilation in dilations
        )
        self.squeeze = nn.Conv2d(count * in_channels, count, 1)
        self.smooth = nn.Conv2d(count, count, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        scales = [branch(x) for branch in self.branches]
        weights = self.smooth(self.squeeze(torch.cat(scales, 1))).softmax(1).to(scales[0].dtype)
        out = scales[0] * weights[:, :1]
        for index in range(1, len(scales)):
            out = out + scales[index] * weights[:, index : index + 1]
        return out
