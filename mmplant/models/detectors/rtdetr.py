from typing import Any

from mmengine.model import BaseModel
from torch import Tensor
from torch.nn import functional as F

from mmplant.models.heads.yolo import to_instances
from mmplant.registry import MODELS

MIN_SIDE = 128  # a smaller input has fewer cells than the 300 queries that are chosen from them


@MODELS.register_module()
class RTDETR(BaseModel):
    """Any backbone with maps at strides 8, 16 and 32, and an `RTDETRHead`."""

    def __init__(
        self,
        backbone: dict,
        bbox_head: dict,
        test_cfg: dict,
        data_preprocessor: dict | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(data_preprocessor, init_cfg)
        self.backbone = MODELS.build(backbone)
        self.bbox_head = MODELS.build({**bbox_head, "test_cfg": test_cfg})

    def _square_and_maps(self, inputs: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        # Boxes are learned as shares of a square, and would be stretched on any other shape.
        height, width = inputs.shape[2:]
        side = max(height, width, MIN_SIDE)
        square = F.pad(inputs, (0, side - width, 0, side - height))
        return square, self.backbone(square)

    def decode(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """(B, Q, 4) boxes and (B, Q, C) scores."""
        boxes, logits = self.bbox_head(*self._square_and_maps(inputs))
        return boxes, logits.float().sigmoid()

    def forward(self, inputs: Tensor, data_samples: Any = None, mode: str = "tensor") -> Any:
        if mode == "loss":
            return self.bbox_head.loss(*self._square_and_maps(inputs), data_samples)
        if mode == "predict":
            found = to_instances(*self.decode(inputs), data_samples, self.bbox_head.limits)
            for sample, instances in zip(data_samples, found, strict=True):
                sample.pred_instances = instances
            return list(data_samples)
        return self.decode(inputs)
