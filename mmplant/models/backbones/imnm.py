"""The branches of IMNM (doi 10.3389/fpls.2025.1558349). Each returns a tuple of one map."""

from torch import Tensor, nn
from torch.nn import functional as F

from mmplant.models.layers.conv import ConvNorm
from mmplant.models.layers.dynamic_conv import DynamicConv
from mmplant.registry import MODELS


def conv_relu(in_channels: int, out_channels: int, kernel: int, stride: int = 1) -> ConvNorm:
    layer = ConvNorm(in_channels, out_channels, kernel, stride)
    layer.add_module("act", nn.ReLU(inplace=True))
    return layer


class Residual(nn.Module):
    def __init__(self, main: list[nn.Module], shortcut: nn.Module) -> None:
        super().__init__()
        self.main, self.shortcut = nn.Sequential(*main), shortcut

    def forward(self, x: Tensor) -> Tensor:
        return (self.main(x) + self.shortcut(x)).relu_()


@MODELS.register_module()
class PlainStem(nn.Module):
    """The 5x5 convolution that each branch starts with, to 64 channels at stride 2."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv_relu(3, 64, 5, 2)
        self.layers = nn.Sequential()

    def forward(self, x: Tensor) -> tuple[Tensor]:
        return (self.layers(self.stem(x)),)


@MODELS.register_module()
class ImprovedResNet(PlainStem):
    """Three residual blocks, to 256 channels at stride 8 (section 3.1.3)."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            Residual(
                [conv_relu(64, 128, 3, 2), ConvNorm(128, 128, 3, act=False)],
                ConvNorm(64, 128, 1, 2, act=False),
            ),
            Residual(
                [conv_relu(128, 128, 1), conv_relu(128, 128, 3, 2), ConvNorm(128, 256, act=False)],
                ConvNorm(128, 256, 1, 2, act=False),
            ),
            Residual([conv_relu(256, 256, 3), ConvNorm(256, 256, 3, act=False)], nn.Identity()),
        )


@MODELS.register_module()
class DynamicBranch(PlainStem):
    """The DCN: a dynamic convolution and pooling, to 256 channels at stride 16 (section 3.2.3)."""

    def __init__(self, experts: int = 3) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            DynamicConv(64, 256, stride=2, experts=experts),
            nn.MaxPool2d(3, 2, 1),
            nn.AvgPool2d(2),
            nn.BatchNorm2d(256),
            nn.ReLU(inplace=True),
        )


@MODELS.register_module()
class FusedBranches(nn.Module):
    """Runs each named backbone on the photo, and adds their last maps at the largest one's size.

    Args:
        branches: Backbones of one output width. None switches one off.
    """

    def __init__(self, branches: dict[str, dict | None]) -> None:
        super().__init__()
        # A saved config loses its order, and the optimiser's saved state goes by order.
        ordered = sorted(branches.items(), reverse=True)
        self.branches = nn.ModuleDict({name: MODELS.build(cfg) for name, cfg in ordered if cfg})

    def forward(self, x: Tensor) -> tuple[Tensor]:
        maps = [branch(x)[-1] for branch in self.branches.values()]
        *others, fused = sorted(maps, key=lambda level: level.shape[2])
        for other in others:
            fused = fused + F.interpolate(other, fused.shape[2:])
        return (fused,)
