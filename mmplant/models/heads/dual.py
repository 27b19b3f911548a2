from collections.abc import Sequence
from typing import Any

from torch import Tensor

from mmplant.models.heads.yolo import YOLOHead
from mmplant.registry import MODELS


@MODELS.register_module()
class DualYOLOHead(YOLOHead):
    """YOLOv10's two heads (Wang et al. 2024). Takes `YOLOHead`'s arguments.

    This one learns one anchor for each box, so that it needs no NMS, and it alone predicts. Its
    twin `dense` learns many, runs only in training, and alone trains the layers below.
    """

    def __init__(self, assigner: dict, **options: Any) -> None:
        super().__init__(assigner={**assigner, "topk": 1}, **options)
        self.dense = YOLOHead(assigner=assigner, **options)

    def forward(self, levels: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """In training, the twin's maps follow this head's own in each list."""
        if not self.training:
            return super().forward(levels)
        cls_maps, box_maps = super().forward([x.detach() for x in levels])
        dense_cls, dense_box = self.dense(levels)
        return cls_maps + dense_cls, box_maps + dense_box

    def loss_by_feat(
        self, cls_maps: Sequence[Tensor], box_maps: Sequence[Tensor], samples: Any
    ) -> dict[str, Tensor]:
        own = len(self.strides)
        losses = super().loss_by_feat(cls_maps[:own], box_maps[:own], samples)
        if not cls_maps[own:]:
            return losses
        dense = self.dense.loss_by_feat(cls_maps[own:], box_maps[own:], samples)
        return {name: loss + dense[name] for name, loss in losses.items()}
