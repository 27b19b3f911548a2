from collections import OrderedDict
from collections.abc import Sequence

from mmengine.model import BaseModule
from torch import Tensor, nn

from mmplant.models.layers.conv import ConvNorm
from mmplant.models.scale import Scale
from mmplant.registry import MODELS


@MODELS.register_module()
class YOLOBackbone(BaseModule):
    """A stem and the stages P2 to P5, each a stride-2 convolution and a block.

    Args:
        stem: Full-size width of the stem.
        stages: For each of `p2` to `p5`: the width of its convolution (`down`), its `block`,
            the block's width (`channels`), and optionally a `downsample` layer in place of the
            convolution.
        tail: Layers after P5 that keep its width.
        plugin: One more such layer, which an ablation can set alone.
        scale: See `Scale`.
    """

    def __init__(
        self,
        stem: int,
        stages: dict[str, dict],
        tail: Sequence[dict] = (),
        plugin: dict | None = None,
        scale: dict | None = None,
        init_cfg: dict | None = None,
        stem_kernel: int = 3,
    ) -> None:
        super().__init__(init_cfg)
        size = Scale(**scale or {})
        width = size.channels(stem)
        self.stem = ConvNorm(3, width, stem_kernel, 2)
        self.stages = nn.ModuleDict()
        self.out_channels = []
        for name, stage in sorted(stages.items()):
            hidden, out = size.channels(stage["down"]), size.channels(stage["channels"])
            down = size.downsample(stage.get("downsample"), width, hidden)
            block = size.build(stage["block"], in_channels=hidden, out_channels=out)
            self.stages[name] = nn.Sequential(OrderedDict(down=down, block=block))
            self.out_channels.append(width := out)
        self.tail = nn.Sequential(*(size.build(layer, in_channels=width) for layer in tail))
        self.plugin = size.build(plugin, in_channels=width)

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        """(B, 3, H, W) to maps at strides 4, 8, 16 and 32."""
        x = self.stem(x)
        levels = [x := stage(x) for stage in self.stages.values()]
        return (*levels[:-1], self.plugin(self.tail(x)))
