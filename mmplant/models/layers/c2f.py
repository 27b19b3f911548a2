"""C3k2's chain with the blocks of YOLOv8 and of YOLOv10 (Wang et al. 2024)."""

from torch import Tensor, nn

from mmplant.models.layers.conv import ConvNorm
from mmplant.models.layers.csp import Bottleneck, C3k2
from mmplant.models.layers.rep import RepConv
from mmplant.registry import MODELS


class CIB(nn.Module):
    """The compact inverted block: depthwise convolutions mix places, and 1x1 ones channels."""

    def __init__(self, channels: int, large_kernel: bool) -> None:
        super().__init__()
        wide = 2 * channels
        self.layers = nn.Sequential(
            ConvNorm(channels, channels, 3, groups=channels),
            ConvNorm(channels, wide),
            RepConv(wide, 7, 3, wide) if large_kernel else ConvNorm(wide, wide, 3, groups=wide),
            ConvNorm(wide, channels),
            ConvNorm(channels, channels, 3, groups=channels),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


@MODELS.register_module()
class C2f(C3k2):
    def __init__(
        self, in_channels: int, out_channels: int, depth: int = 1, shortcut: bool = True
    ) -> None:
        super().__init__(in_channels, out_channels, depth)
        self.blocks = nn.ModuleList(
            Bottleneck(self.hidden, self.hidden, 3, shortcut) for _ in range(depth)
        )


@MODELS.register_module()
class C2fCIB(C3k2):
    def __init__(
        self, in_channels: int, out_channels: int, depth: int = 1, large_kernel: bool = False
    ) -> None:
        super().__init__(in_channels, out_channels, depth)
        self.blocks = nn.ModuleList(CIB(self.hidden, large_kernel) for _ in range(depth))
