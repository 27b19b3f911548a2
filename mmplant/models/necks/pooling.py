"""A classifier's necks: from a backbone's last map to a tuple of one (B, D) tensor."""

from torch import Tensor, nn

from mmplant.models.backbones.imnm import conv_relu
from mmplant.models.layers.conv import ConvNorm
from mmplant.models.layers.dynamic_conv import DynamicConv
from mmplant.registry import MODELS


@MODELS.register_module()
class GlobalPool(nn.Module):
    """The mean over all positions, after a 1x1 convolution if the two widths are given."""

    def __init__(self, in_channels: int = 0, channels: int = 0) -> None:
        super().__init__()
        self.layers: nn.Module = ConvNorm(in_channels, channels) if channels else nn.Identity()

    def forward(self, maps: tuple[Tensor, ...]) -> tuple[Tensor]:
        return (nn.functional.adaptive_avg_pool2d(self.layers(maps[-1]), 1).flatten(1),)


@MODELS.register_module()
class PPNNeck(GlobalPool):
    """The layers of IMNM's prototype network (section 3.3.3)."""

    def __init__(self, in_channels: int = 256, channels: int = 256) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.ZeroPad2d((0, 1, 0, 1)), conv_relu(in_channels, channels, 2), nn.MaxPool2d(2)
        )


@MODELS.register_module()
class DynamicNeck(GlobalPool):
    """Adds a narrow dynamic convolution's output to the map.

    The addition starts at zero, so training begins from a pretrained backbone's own features.
    """

    def __init__(self, in_channels: int, hidden: int = 128, experts: int = 3) -> None:
        super().__init__()
        widen = ConvNorm(hidden, in_channels, act=False)
        nn.init.zeros_(widen.bn.weight)
        self.dynamic = nn.Sequential(
            conv_relu(in_channels, hidden, 1),
            DynamicConv(hidden, hidden, experts=experts),
            nn.BatchNorm2d(hidden),
            nn.ReLU(inplace=True),
            widen,
        )

    def forward(self, maps: tuple[Tensor, ...]) -> tuple[Tensor]:
        return super().forward((maps[-1] + self.dynamic(maps[-1]),))
