import torch
from torch import Tensor, nn

from mmplant.models.layers.conv import ConvNorm
from mmplant.registry import MODELS


@MODELS.register_module()
class SPPF(nn.Module):
    """Spatial pyramid pooling (He et al. 2015), as three max poolings in a row."""

    def __init__(self, in_channels: int, kernel: int = 5) -> None:
        super().__init__()
        self.enter = ConvNorm(in_channels, in_channels // 2)
        self.pool = nn.MaxPool2d(kernel, 1, kernel // 2)
        self.fuse = ConvNorm(4 * (in_channels // 2), in_channels)

    def forward(self, x: Tensor) -> Tensor:
        near = self.pool(x := self.enter(x))
        middle = self.pool(near)
        return self.fuse(torch.cat([x, near, middle, self.pool(middle)], 1))
