from collections.abc import Sequence

import torch
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmplant.models.layers.conv import ConvNorm
from mmplant.models.scale import Scale
from mmplant.registry import MODELS


class Merge(nn.Module):
    """Brings a map to its neighbour's size, concatenates the two, and fuses them."""

    def __init__(self, resample: nn.Module, attention: nn.Module, block: nn.Module) -> None:
        super().__init__()
        self.resample, self.attention, self.block = resample, attention, block

    def forward(self, x: Tensor, lateral: Tensor) -> Tensor:
        return self.block(self.attention(torch.cat([self.resample(x), lateral], 1)))


@MODELS.register_module()
class PANNeck(BaseModule):
    """Path aggregation (Liu et al. 2018): top-down to P3, then bottom-up to P5.

    Args:
        in_channels: Widths of the backbone's maps, ending with P5.
        channels: Full-size widths after the four merges, in the order of the data flow.
        down: Full-size widths of the two stride-2 convolutions on the way up.
        block: The block of each merge: one config for all, or four.
        attention: A layer after each concatenation.
        p2: PLD-YOLO's stride-4 branch: its `channels`, its `block`, and the `backflow` block
            that fuses it into P3.
        context: A layer on the finest level, before anything flows back from it.
        scale: See `Scale`.
        reduce: Full-size widths of two 1x1 convolutions that narrow P5 and P4 before they flow
            down. The narrowed maps are also the ones that the way up joins.
        upsample: A layer in place of nearest-neighbour upsampling.
        downsample: Two layers in place of the stride-2 convolutions; None keeps one.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        channels: Sequence[int],
        down: Sequence[int],
        block: dict | Sequence[dict],
        attention: dict | None = None,
        p2: dict | None = None,
        context: dict | None = None,
        scale: dict | None = None,
        init_cfg: dict | None = None,
        reduce: Sequence[int] | None = None,
        upsample: dict | None = None,
        downsample: Sequence[dict | None] = (None, None),
    ) -> None:
        super().__init__(init_cfg)
        size = Scale(**scale or {})

        def merge(resample: nn.Module, joined: int, out: int, block: dict) -> Merge:
            gate = size.build(attention, in_channels=joined)
            return Merge(resample, gate, size.build(block, in_channels=joined, out_channels=out))

        def up(width: int) -> nn.Module:
            return size.build(upsample, in_channels=width) if upsample else nn.Upsample(None, 2)

        blocks = [block] * 4 if isinstance(block, dict) else block
        in3, in4, in5 = in_channels[-3:]
        mid4, out3, out4, out5 = map(size.channels, channels)
        down4, down5 = map(size.channels, down)
        self.out_channels, self.strides = [out3, out4, out5], [8, 16, 32]
        side5, side4 = map(size.channels, reduce) if reduce else (in5, mid4)
        self.reduce5 = ConvNorm(in5, side5) if reduce else nn.Identity()
        self.top_down4 = merge(up(side5), side5 + in4, mid4, blocks[0])
        self.reduce4 = ConvNorm(mid4, side4) if reduce else nn.Identity()
        self.top_down3 = merge(up(side4), side4 + in3, out3, blocks[1])
        self.has_p2 = p2 is not None
        if p2 is not None:
            out2 = size.channels(p2["channels"])
            self.top_down2 = merge(up(out3), out3 + in_channels[-4], out2, p2["block"])
            self.bottom_up3 = merge(ConvNorm(out2, out2, 3, 2), out2 + out3, out3, p2["backflow"])
            self.out_channels.insert(0, out2)
            self.strides.insert(0, 4)
        self.context = size.build(context, in_channels=self.out_channels[0])
        self.bottom_up4 = merge(
            size.downsample(downsample[0], out3, down4), down4 + side4, out4, blocks[2]
        )
        self.bottom_up5 = merge(
            size.downsample(downsample[1], out4, down5), down5 + side5, out5, blocks[3]
        )

    def forward(self, levels: Sequence[Tensor]) -> tuple[Tensor, ...]:
        p5 = self.reduce5(levels[-1])
        p4 = self.reduce4(self.top_down4(p5, levels[-2]))
        p3 = self.top_down3(p4, levels[-3])
        if self.has_p2:
            p2 = self.context(self.top_down2(p3, levels[-4]))
            fine = [p2, self.bottom_up3(p2, p3)]
        else:
            fine = [self.context(p3)]
        p4 = self.bottom_up4(fine[-1], p4)
        return (*fine, p4, self.bottom_up5(p4, p5))
