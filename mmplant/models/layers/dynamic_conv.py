import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mmplant.errors import InputError
from mmplant.registry import MODELS


@MODELS.register_module()
class DynamicConv(nn.Module):
    """Convolves each photo with its own mix of `experts` kernels (Chen et al. 2020).

    It is one batched product of patches and mixed kernels. A convolution with a group for each
    photo would tie an exported graph to one batch size.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel: int = 3,
        stride: int = 1,
        experts: int = 3,
        reduction: int = 4,
    ) -> None:
        super().__init__()
        if kernel % 2 == 0:
            raise InputError(f"A dynamic convolution's kernel is {kernel}. Use an odd size.")
        self.kernel, self.stride = kernel, stride
        hidden = max(in_channels // reduction, 4)
        self.attention = nn.Sequential(
            nn.Linear(in_channels, hidden), nn.ReLU(), nn.Linear(hidden, experts), nn.Softmax(1)
        )
        # Each kernel is a matrix whose rows run over (y, x, input channel).
        patch = kernel * kernel * in_channels
        bound = 1 / math.sqrt(patch)
        self.weight = nn.Parameter(
            torch.empty(experts, patch, out_channels).uniform_(-bound, bound)
        )
        self.bias = nn.Parameter(torch.empty(experts, out_channels).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        shares = self.attention(F.adaptive_avg_pool2d(x, 1).flatten(1))
        weight = (shares @ self.weight.flatten(1)).view(-1, *self.weight.shape[1:])
        bias = shares @ self.bias

        height, width = x.shape[2:]
        padded = F.pad(x, [self.kernel // 2] * 4).permute(0, 2, 3, 1)
        offsets, step = range(self.kernel), self.stride
        rows = torch.cat([padded[:, :, left : left + width : step] for left in offsets], 3)
        patches = torch.cat([rows[:, top : top + height : step] for top in offsets], 3)
        mixed = torch.baddbmm(bias[:, None], patches.flatten(1, 2), weight)
        return mixed.view(-1, *patches.shape[1:3], bias.shape[1]).permute(0, 3, 1, 2)
