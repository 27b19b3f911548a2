from collections.abc import Sequence
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn

from mmplant.errors import InputError
from mmplant.models.samples import box_targets
from mmplant.ops.nms import Limits
from mmplant.registry import MODELS


class _GivenMaps(nn.Module):
    """Stands in for transformers' backbone, and hands on the maps that come as its mask."""

    def forward(self, pixels: Tensor, maps: Sequence[Tensor]) -> list[tuple[Tensor, None]]:
        return [(x, None) for x in maps]


@MODELS.register_module()
class RTDETRHead(nn.Module):
    """RT-DETR's hybrid encoder, decoder and losses (Zhao et al. 2024), from transformers.

    Args:
        in_channels: Widths of the maps at strides 8, 16 and 32.
        options: Fields of transformers' `RTDetrConfig`.
    """

    def __init__(
        self, num_classes: int, in_channels: Sequence[int], test_cfg: dict, **options: Any
    ) -> None:
        super().__init__()
        try:
            transformers = import_module("transformers")
        except ImportError:
            raise InputError("RT-DETR needs transformers: pip install 'mmplant[rtdetr]'") from None
        # Only its widths are used.
        backbone = transformers.RTDetrResNetConfig(
            hidden_sizes=[64, *in_channels], depths=[1] * 4, out_indices=[2, 3, 4]
        )
        config = transformers.RTDetrConfig(
            backbone_config=backbone, num_labels=num_classes, **options
        )
        self.detr: Any = transformers.RTDetrForObjectDetection(config)
        self.detr.model.backbone = _GivenMaps()
        self.limits = Limits.from_test_cfg(test_cfg)

    def forward(self, square: Tensor, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """(B, Q, 4) xyxy boxes in pixels of the square input, and (B, Q, C) class logits."""
        outputs = self.detr(square, levels)
        centres, sizes = (outputs.pred_boxes.float() * square.shape[-1]).split(2, -1)
        return torch.cat([centres - sizes / 2, centres + sizes / 2], -1), outputs.logits

    def loss(self, square: Tensor, levels: Sequence[Tensor], samples: Any) -> dict[str, Tensor]:
        """Each kind of loss, summed over the decoder's layers and the denoising queries."""
        targets = box_targets(samples, square.device)
        low, high = (targets.boxes / square.shape[-1]).split(2, -1)
        boxes = torch.cat([(low + high) / 2, high - low], -1)
        members = [targets.photos == photo for photo in range(len(square))]
        labels = [dict(class_labels=targets.labels[own], boxes=boxes[own]) for own in members]
        losses = self.detr(square, levels, labels=labels).loss_dict
        return {
            kind: torch.stack([x for name, x in losses.items() if name.startswith(kind)]).sum()
            for kind in ("loss_vfl", "loss_bbox", "loss_giou")
        }
