import torch
from torch import Tensor, nn

from mmplant.models.layers.conv import squeeze_mlp
from mmplant.registry import MODELS


@MODELS.register_module()
class CSAF(nn.Module):
    """TDD-YOLO's channel and spatial attention fusion (doi 10.1371/journal.pone.0334989).

    The mixing layers see the C channel logits and one position's spatial logit. Their weights
    are stored by kind, so the channel part is computed once a photo and any input size works.
    """

    def __init__(self, in_channels: int) -> None:
        super().__init__()
        hidden = max(8, in_channels // 32)
        self.channel = squeeze_mlp(in_channels, reduction=8)
        self.spatial = nn.Conv2d(2, 1, 7, padding=3, bias=False)
        self.channel_in = nn.Conv2d(in_channels, hidden, 1)
        self.spatial_in = nn.Conv2d(1, hidden, 1, bias=False)
        self.channel_out = nn.Conv2d(hidden, in_channels, 1)
        self.spatial_out = nn.Conv2d(hidden, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        # Reduced as (B, H, W, C), the gradients come back channels last, and add up much faster.
        last = x.permute(0, 2, 3, 1)
        channel = self.channel(nn.functional.adaptive_max_pool2d(x, 1))
        channel = channel + self.channel(last.mean((1, 2))[..., None, None])
        spatial = self.spatial(torch.stack([last.max(3).values, last.mean(3)], 1))
        hidden = (self.channel_in(channel) + self.spatial_in(spatial)).relu()
        channel = channel + self.channel_out(hidden.mean((2, 3), keepdim=True))
        spatial = spatial + self.spatial_out(hidden)
        return torch.addcmul(x * channel.sigmoid(), x, spatial.sigmoid())
