from collections.abc import Sequence
from typing import Any

import torch
from mmengine.structures import BaseDataElement
from torch import Tensor, nn
from torch.nn import functional as F

from mmplant.models.samples import PackedSamples
from mmplant.registry import MODELS


def _untouched(samples: Any) -> bool:
    return isinstance(samples, PackedSamples) and samples.untouched


def class_targets(samples: Any, num_classes: int) -> Tensor:
    """(B, C) shares of each class: one-hot, unless MMPretrain's Mixup has blended them."""
    if _untouched(samples):
        labels = samples.all_labels()
    elif "gt_score" in samples[0]:
        return torch.stack([sample.gt_score for sample in samples]).float()
    else:
        labels = torch.cat([sample.gt_label for sample in samples])
    return (labels[:, None] == torch.arange(num_classes, device=labels.device)).float()


@MODELS.register_module()
class LinearHead(nn.Module):
    """A linear layer with cross-entropy, and the interface of MMPretrain's heads."""

    def __init__(self, num_classes: int, in_channels: int) -> None:
        super().__init__()
        self.fc = nn.Linear(in_channels, num_classes)

    def pre_logits(self, feats: tuple[Tensor, ...]) -> Tensor:
        return feats[-1]

    def forward(self, feats: tuple[Tensor, ...]) -> Tensor:
        return self.fc(feats[-1])

    def loss(self, feats: tuple[Tensor, ...], data_samples: Any) -> dict[str, Tensor]:
        targets = class_targets(data_samples, self.fc.out_features)
        return {"loss": F.cross_entropy(self(feats), targets)}

    def predict(self, feats: tuple[Tensor, ...], data_samples: Any = None) -> list[BaseDataElement]:
        scores = self(feats).float().softmax(1)
        samples: Sequence
        if _untouched(data_samples):  # building MMPretrain's own would import it, for seconds
            labels = data_samples.all_labels()[:, None]
            samples = [
                BaseDataElement(metainfo=info, gt_label=label)
                for info, label in zip(data_samples.metainfo, labels, strict=True)
            ]
        else:
            given = [None] * len(scores) if data_samples is None else data_samples
            samples = [BaseDataElement() if sample is None else sample for sample in given]
        for sample, score, label in zip(samples, scores, scores.argmax(1, True), strict=True):
            sample.pred_score, sample.pred_label = score, label
        return list(samples)
