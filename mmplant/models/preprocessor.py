from dataclasses import replace
from typing import Any

import torch
from mmengine.model import ImgDataPreprocessor
from torch import Tensor

from mmplant.errors import InputError
from mmplant.models.samples import PackedSamples
from mmplant.registry import MODELS


@MODELS.register_module()
class PhotoPreprocessor(ImgDataPreprocessor):
    """Moves a uint8 BGR batch to the device and normalises it there, channels last.

    Takes `ImgDataPreprocessor`'s arguments, and batches from OpenMMLab's own datasets too.
    """

    def __init__(self, batch_augments: Any = None, **kwargs: Any) -> None:
        # MMPretrain's classifiers always pass `batch_augments`.
        if batch_augments:
            raise InputError("mmplant.PhotoPreprocessor has no batch_augments. Remove them.")
        super().__init__(**kwargs)

    def normalise(self, pixels: Tensor) -> Tensor:
        """(B, 3, H, W) uint8 BGR to the network's input."""
        if self._channel_conversion:
            pixels = torch.stack(pixels.unbind(1)[::-1], -1).permute(0, 3, 1, 2)
        inputs = pixels.float()
        return inputs.sub_(self.mean).div_(self.std) if self._enable_normalize else inputs

    def forward(self, data: dict, training: bool = False) -> dict[str, Any]:
        samples = data.get("data_samples")
        if not isinstance(samples, PackedSamples):
            return self._from_lists(data, training)
        inputs = self.normalise(data["inputs"].to(self.device, non_blocking=True))
        if samples.untouched:
            return {"inputs": inputs, "data_samples": replace(samples, device=inputs.device)}
        return {"inputs": inputs, "data_samples": self.cast_data(samples[:])}

    def _from_lists(self, data: dict, training: bool) -> dict[str, Any]:
        data = super().forward(data, training)
        shape = tuple(data["inputs"].shape[2:])
        for sample in data["data_samples"] or ():
            sample.set_metainfo({"batch_input_shape": shape, "pad_shape": shape})
            for instances in (sample.get("gt_instances"), sample.get("ignored_instances")):
                if instances is not None and hasattr(instances.get("bboxes"), "tensor"):
                    instances.bboxes = instances.bboxes.tensor
        data["inputs"] = data["inputs"].contiguous(memory_format=torch.channels_last)
        return data
