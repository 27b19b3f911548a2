import math

import torch
from torch import Tensor, nn

from mmplant.registry import MODELS


def complete_iou(boxes: Tensor, others: Tensor, eps: float = 1e-7) -> Tensor:
    """CIoU (Zheng et al. 2020) of paired (N, 4) xyxy boxes: (N,) in (-1.5, 1]."""
    low, high = boxes.split(2, -1)
    other_low, other_high = others.split(2, -1)
    width, height = (high - low).unbind(-1)
    other_width, other_height = (other_high - other_low).unbind(-1)
    common = (torch.minimum(high, other_high) - torch.maximum(low, other_low)).clamp(min=0)
    overlap = torch.mul(*common.unbind(-1))
    iou = overlap / (width * height + other_width * other_height - overlap + eps)

    hull = torch.maximum(high, other_high) - torch.minimum(low, other_low)
    shift = (low + high - other_low - other_high) / 2
    distance = shift.square().sum(-1) / (hull.square().sum(-1) + eps)

    angle = torch.atan(width / (height + eps)) - torch.atan(other_width / (other_height + eps))
    aspect = angle.square() * (4 / math.pi**2)
    trade_off = (aspect / (aspect - iou + (1 + eps))).detach()
    return iou - distance - trade_off * aspect


@MODELS.register_module()
class CIoULoss(nn.Module):
    """1 - CIoU, called like MMDetection's box losses."""

    def __init__(self, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def forward(self, pred: Tensor, target: Tensor, weight: Tensor, avg_factor: Tensor) -> Tensor:
        return ((1 - complete_iou(pred, target)) * weight).sum() * self.loss_weight / avg_factor
