from torch import Tensor, nn


class ConvNorm(nn.Module):
    """Convolution, batch norm and SiLU, padded so that only the stride changes the size."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel: int | tuple[int, int] = 1,
        stride: int = 1,
        groups: int = 1,
        dilation: int = 1,
        act: bool = True,
    ) -> None:
        super().__init__()
        height, width = (kernel, kernel) if isinstance(kernel, int) else kernel
        padding = (dilation * (height - 1) // 2, dilation * (width - 1) // 2)
        self.conv = nn.Conv2d(
            in_channels, out_channels, kernel, stride, padding, dilation, groups, bias=False
        )
        self.bn = nn.BatchNorm2d(out_channels, eps=1e-3)
        # In place, SiLU would first copy its input for the backward pass.
        self.act = nn.SiLU() if act else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.act(self.bn(self.conv(x)))


def separable(in_channels: int, out_channels: int, dilation: int = 1) -> nn.Sequential:
    """A depthwise 3x3 convolution, then a 1x1."""
    return nn.Sequential(
        ConvNorm(in_channels, in_channels, 3, groups=in_channels, dilation=dilation),
        ConvNorm(in_channels, out_channels),
    )


def squeeze_mlp(channels: int, reduction: int) -> nn.Sequential:
    """The bottleneck of an attention gate: two 1x1 convolutions with no batch norm."""
    hidden = max(channels // reduction, 1)
    return nn.Sequential(
        nn.Conv2d(channels, hidden, 1, bias=False),
        nn.SiLU(),
        nn.Conv2d(hidden, channels, 1, bias=False),
    )
