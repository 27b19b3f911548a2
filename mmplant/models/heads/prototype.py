from typing import Any

import torch
from mmengine.dist import all_reduce
from torch import Tensor
from torch.nn import functional as F

from mmplant.models.heads.linear import LinearHead, class_targets
from mmplant.registry import MODELS

_NEVER = -1e4  # the logit of a class with no prototype; finite, so that a loss stays so


@MODELS.register_module()
class PrototypeHead(LinearHead):
    """Names a photo after the nearest class mean (Snell et al. 2017; IMNM, section 3.3).

    The logits are negative Euclidean distances. The linear layer only adds a training loss.

    Attributes:
        prototypes: (C, D) moving means of each class's training features. A row of zeros has
            seen no photo yet, and its class is never predicted.
    """

    prototypes: Tensor

    def __init__(self, num_classes: int, in_channels: int, momentum: float = 0.9) -> None:
        super().__init__(num_classes, in_channels)
        self.momentum = momentum
        self.register_buffer("prototypes", torch.zeros(num_classes, in_channels))

    def _is_set(self) -> Tensor:
        return self.prototypes.abs().sum(1) > 0

    def forward(self, feats: tuple[Tensor, ...]) -> Tensor:
        squares = (feats[-1].float()[:, None] - self.prototypes).square().sum(2)
        # The root has no gradient at 0, which is where a class's first lone photo lies.
        return (-(squares + 1e-8).sqrt()).masked_fill(~self._is_set(), _NEVER)

    @torch.no_grad()
    def follow(self, features: Tensor, targets: Tensor) -> None:
        """Moves the prototypes of the classes in (B, C) `targets` towards their mean `features`."""
        with torch.autocast(features.device.type, enabled=False):
            totals = targets.T @ F.pad(features.float(), (0, 1), value=1)
        all_reduce(totals)  # so that every rank makes the same move
        sums, counts = totals[:, :-1], totals[:, -1:]
        rates = torch.where(self._is_set()[:, None], 1 - self.momentum, 1) * (counts > 0)
        self.prototypes.lerp_(sums / counts.clamp_min(1e-12), rates)

    def loss(self, feats: tuple[Tensor, ...], data_samples: Any) -> dict[str, Tensor]:
        targets = class_targets(data_samples, len(self.prototypes))
        if self.training:
            self.follow(feats[-1], targets)
        return {
            "loss_prototype": F.cross_entropy(self(feats), targets),
            "loss_linear": F.cross_entropy(self.fc(feats[-1]), targets),
        }
