import math
from dataclasses import dataclass

from torch import nn

from mmplant.models.layers.conv import ConvNorm
from mmplant.registry import MODELS


@dataclass(frozen=True)
class Scale:
    """Turns a config's full-size widths and depths into those of one model size."""

    depth: float = 1.0
    width: float = 1.0
    max_channels: int = 1024

    def channels(self, full: int) -> int:
        return math.ceil(min(full, self.max_channels) * self.width / 8) * 8

    def build(self, cfg: dict | None, **channels: int) -> nn.Module:
        """The registered layer `cfg` with its `depth` scaled; the identity for None."""
        if cfg is None:
            return nn.Identity()
        if "depth" in cfg:
            cfg = {**cfg, "depth": max(round(cfg["depth"] * self.depth), 1)}
        return MODELS.build({**cfg, **channels})

    def downsample(self, cfg: dict | None, in_channels: int, out_channels: int) -> nn.Module:
        """The registered layer `cfg`; a stride-2 convolution for None."""
        if cfg is None:
            return ConvNorm(in_channels, out_channels, 3, 2)
        return self.build(cfg, in_channels=in_channels, out_channels=out_channels)
