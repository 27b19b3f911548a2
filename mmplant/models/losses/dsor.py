import torch
from torch import Tensor

from mmplant.models.losses.iou import CIoULoss
from mmplant.registry import MODELS


@MODELS.register_module()
class DSORLoss(CIoULoss):
    """PLD-YOLO's CIoU loss, heavier on a batch's smallest boxes (doi 10.3389/fpls.2026.1923215)."""

    def __init__(self, quantile: float = 0.15, gain: float = 2.8, loss_weight: float = 1.0) -> None:
        super().__init__(loss_weight)
        self.quantile, self.gain = quantile, gain

    def box_weights(self, boxes: Tensor) -> Tensor:
        """(G,) weights for all (G, 4) xyxy ground-truth boxes of a batch.

        The paper divides each area by the input's, which is the same for a whole batch and so
        changes no comparison.
        """
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
        if not len(areas):
            return areas
        small = areas < areas.quantile(self.quantile)
        return torch.where(small, self.gain * (1 + small.float().mean()), 1.0)
