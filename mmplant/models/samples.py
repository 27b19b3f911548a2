"""A batch's labels as a few arrays, which still read as OpenMMLab's list of data samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from mmengine.structures import InstanceData
from torch import Tensor


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """Copies to the device without waiting for the work that is queued there."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return (
        tensor.pin_memory().to(device, non_blocking=True)
        if device.type == "cuda"
        else tensor.to(device)
    )


class Targets(NamedTuple):
    """All G ground-truth boxes of a batch: (G, 4) xyxy, and (G,) classes and photo numbers."""

    boxes: Tensor
    labels: Tensor
    photos: Tensor
    host_boxes: np.ndarray


@dataclass
class PackedSamples:
    """Builds its data samples only for a model or hook that asks for them.

    Not a `Sequence`, which torch and MMEngine would take apart sample by sample.

    Attributes:
        boxes: Each photo's (N, 4) xyxy boxes; None for classification.
        labels: Each photo's (N,) classes.
        metainfo: Each photo's OpenMMLab metainfo.
    """

    boxes: list[np.ndarray] | None
    labels: list[np.ndarray]
    metainfo: list[dict]
    device: torch.device = torch.device("cpu")  # noqa: RUF009

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: Any) -> Any:
        return self._samples[index]

    @cached_property
    def _samples(self) -> list:
        labels = self.all_labels().split([len(labels) for labels in self.labels])
        if self.boxes is None:
            from mmpretrain.structures import DataSample

            return [
                DataSample(metainfo=info, gt_label=label)
                for info, label in zip(self.metainfo, labels, strict=True)
            ]
        from mmdet.structures import DetDataSample

        boxes = upload(np.concatenate(self.boxes), self.device).split(list(map(len, labels)))
        return [
            DetDataSample(metainfo=info, gt_instances=InstanceData(bboxes=box, labels=label))
            for info, box, label in zip(self.metainfo, boxes, labels, strict=True)
        ]

    @property
    def untouched(self) -> bool:
        """Once built, the data samples hold the truth: a hook may have changed them."""
        return "_samples" not in vars(self)

    def all_labels(self) -> Tensor:
        return upload(np.concatenate(self.labels), self.device)


def box_targets(samples: PackedSamples | Sequence, device: torch.device) -> Targets:
    if isinstance(samples, PackedSamples) and samples.boxes and samples.untouched:
        boxes, labels = samples.boxes, samples.labels
    else:
        instances = [sample.gt_instances for sample in samples[:]]
        boxes = [item.bboxes.cpu().numpy() for item in instances]
        labels = [item.labels.cpu().numpy() for item in instances]
    host_boxes = np.concatenate(boxes, dtype=np.float32)
    photos = np.repeat(np.arange(len(labels)), list(map(len, labels)))
    classes, numbers = upload(np.stack([np.concatenate(labels), photos]), device).long()
    return Targets(upload(host_boxes, device), classes, numbers, host_boxes)
