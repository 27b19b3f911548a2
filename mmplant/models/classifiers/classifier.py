from typing import Any

import torch
from mmengine.model import BaseModel
from torch import Tensor

from mmplant.registry import MODELS


@MODELS.register_module()
class Classifier(BaseModel):
    """Backbone, neck and head, channels last.

    It has the interface and the layer names of MMPretrain's `ImageClassifier` without that
    class, whose import takes seconds. Each takes the other's parts.
    """

    def __init__(
        self,
        backbone: dict,
        neck: dict,
        head: dict,
        data_preprocessor: dict | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(data_preprocessor, init_cfg)
        self.backbone, self.neck, self.head = map(MODELS.build, (backbone, neck, head))
        self.to(memory_format=torch.channels_last)

    def extract_feat(self, inputs: Tensor) -> tuple[Tensor, ...]:
        """A tuple whose last is the (B, D) features."""
        return self.neck(self.backbone(inputs))

    def forward(self, inputs: Tensor, data_samples: Any = None, mode: str = "tensor") -> Any:
        feats = self.extract_feat(inputs)
        if mode == "loss":
            return self.head.loss(feats, data_samples)
        if mode == "predict":
            return self.head.predict(feats, data_samples)
        return self.head(feats)
