"""Parallel convolutions that add up to one (Ding et al. 2021, RepVGG), and YOLOv6's stacks."""

from torch import Tensor, nn

from mmplant.models.layers.conv import ConvNorm
from mmplant.registry import MODELS


class RepConv(nn.Module):
    """The sum of a large and a small kernel, each with its own batch norm."""

    def __init__(self, channels: int, large: int = 3, small: int = 1, groups: int = 1) -> None:
        super().__init__()
        self.large = ConvNorm(channels, channels, large, groups=groups, act=False)
        self.small = ConvNorm(channels, channels, small, groups=groups, act=False)
        self.act = nn.SiLU()

    def forward(self, x: Tensor) -> Tensor:
        return self.act(self.large(x) + self.small(x))


@MODELS.register_module()
class ConvStack(nn.Sequential):
    """`depth` 3x3 convolutions: the deployed form of YOLOv6's RepBlock (Li et al. 2022)."""

    def __init__(self, in_channels: int, out_channels: int, depth: int = 1) -> None:
        widths = [in_channels] + [out_channels] * (depth - 1)
        super().__init__(*(ConvNorm(width, out_channels, 3) for width in widths))
