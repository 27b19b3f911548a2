from typing import Any

import torch
from mmengine.model import BaseModel
from torch import Tensor, nn

from mmplant.models.layers.conv import ConvNorm
from mmplant.registry import MODELS


@MODELS.register_module()
class YOLODetector(BaseModel):
    """Backbone, neck and head, each told the widths that the one before it gives.

    It has the interface of MMDetection's detectors without their base class, whose import
    takes seconds.

    Args:
        scale: The model's size, for the neck and for a `YOLOBackbone`. A backbone with no
            `out_channels` needs the neck's `in_channels` in the config.
        relu: ReLU in place of SiLU after every convolution, as in YOLOv6.
    """

    def __init__(
        self,
        backbone: dict,
        neck: dict,
        bbox_head: dict,
        scale: dict | None = None,
        test_cfg: dict | None = None,
        data_preprocessor: dict | None = None,
        init_cfg: dict | None = None,
        relu: bool = False,
    ) -> None:
        super().__init__(data_preprocessor, init_cfg)
        sized = dict(scale=scale) if "stages" in backbone else {}
        self.backbone = MODELS.build({**sized, **backbone})
        widths = neck.get("in_channels") or self.backbone.out_channels
        self.neck = MODELS.build({"scale": scale, **neck, "in_channels": widths})
        levels = dict(in_channels=self.neck.out_channels, strides=self.neck.strides)
        self.bbox_head = MODELS.build({**levels, **bbox_head, "test_cfg": test_cfg})
        for layer in list(self.modules()) if relu else ():
            if isinstance(layer, ConvNorm) and isinstance(layer.act, nn.SiLU):
                layer.add_module("act", nn.ReLU(inplace=True))
        self.to(memory_format=torch.channels_last)

    def extract_feat(self, inputs: Tensor) -> tuple[Tensor, ...]:
        return self.neck(self.backbone(inputs))

    def _forward(self, inputs: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        return self.bbox_head(self.extract_feat(inputs))

    def decode(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """(B, A, 4) boxes and (B, A, C) scores before NMS."""
        return self.bbox_head.decode(*self._forward(inputs))

    def forward(self, inputs: Tensor, data_samples: Any = None, mode: str = "tensor") -> Any:
        if mode == "loss":
            return self.bbox_head.loss_by_feat(*self._forward(inputs), data_samples)
        if mode == "predict":
            found = self.bbox_head.predict(self.extract_feat(inputs), data_samples)
            for sample, instances in zip(data_samples, found, strict=True):
                sample.pred_instances = instances
            return list(data_samples)
        return self._forward(inputs)
