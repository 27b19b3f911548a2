from mmplant.models.losses.dsor import DSORLoss
from mmplant.models.losses.iou import CIoULoss

__all__ = ["CIoULoss", "DSORLoss"]
