import torch
from torch import Tensor, nn

from mmplant.models.layers.conv import ConvNorm
from mmplant.models.layers.csp import C3
from mmplant.models.layers.rep import RepConv
from mmplant.registry import MODELS


def _rep_csp(channels: int, depth: int) -> nn.Sequential:
    csp = C3(channels, channels, depth)
    for bottleneck in csp.blocks:
        bottleneck.first = RepConv(channels // 2)
    return nn.Sequential(csp, ConvNorm(channels, channels, 3))


@MODELS.register_module()
class GELAN(nn.Module):
    """YOLOv9's layer aggregation (Wang et al. 2024): two units in a row, every output fused.

    Args:
        depth: Bottlenecks in each unit. Without it, a unit is one convolution, as in ELAN.
        ratio: A unit's width as a share of `out_channels`.
    """

    def __init__(
        self, in_channels: int, out_channels: int, depth: int | None = None, ratio: float = 0.5
    ) -> None:
        super().__init__()
        self.hidden = hidden = int(out_channels * ratio)
        self.enter = ConvNorm(in_channels, 2 * hidden)
        self.first, self.second = (
            _rep_csp(hidden, depth) if depth else ConvNorm(hidden, hidden, 3) for _ in range(2)
        )
        self.fuse = ConvNorm(4 * hidden, out_channels)

    def forward(self, x: Tensor) -> Tensor:
        x = self.enter(x)
        middle = self.first(x[:, self.hidden :])
        return self.fuse(torch.cat([x, middle, self.second(middle)], 1))
