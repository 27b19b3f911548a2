from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from mmplant.compat.devices import pick_device
from mmplant.engine.card import ModelCard
from mmplant.engine.models import build_model
from mmplant.evaluation.metrics import arrays
from mmplant.models.samples import PackedSamples
from mmplant.ops.nms import Detections, Limits, select_detections


class TorchRuntime:
    """Runs any model that a checkpoint describes."""

    def __init__(
        self, card: ModelCard, weights: dict[str, torch.Tensor], device: str | None
    ) -> None:
        self.card, self.weights, self.device = card, weights, pick_device(device)
        self._build(Limits())

    def _build(self, limits: Limits) -> None:
        self.built_for = limits
        self.model = build_model(self.card, self.weights, limits).to(self.device)

    @torch.no_grad()
    def run(
        self, batch: np.ndarray, sizes: Sequence[tuple[int, int]], limits: Limits
    ) -> list[Detections] | np.ndarray:
        """(B, H, W, 3) uint8 BGR inputs to detections in their pixels, or (B, C) probabilities.

        Args:
            sizes: The (width, height) of each photo within its padded input.
        """
        pixels = torch.from_numpy(batch).to(self.device).permute(0, 3, 1, 2)
        inputs = self.model.data_preprocessor.normalise(pixels)
        if self.card.task == "classification":
            return (
                torch.stack([s.pred_score for s in self.model(inputs, mode="predict")])
                .cpu()
                .numpy()
            )
        if hasattr(self.model, "decode"):
            limits = replace(limits, iou=self.model.bbox_head.limits.iou)
            boxes, scores = (x.cpu().numpy() for x in self.model.decode(inputs))
            return [select_detections(*raw, limits) for raw in zip(boxes, scores, strict=True)]

        if limits != self.built_for:  # MMDetection's heads copy their limits when they are built
            self._build(limits)
        shape = batch.shape[1:3]
        common = dict(scale_factor=(1.0, 1.0), batch_input_shape=shape, pad_shape=shape)
        samples = PackedSamples(
            [np.zeros((0, 4), np.float32)] * len(batch),
            [np.zeros(0, np.int64)] * len(batch),
            [dict(common, img_shape=size[::-1], ori_shape=size[::-1]) for size in sizes],
        )
        found = [
            Detections(*arrays(sample.pred_instances, "bboxes", "scores", "labels"))
            for sample in self.model(inputs, samples[:], mode="predict")
        ]
        return [boxes.take(boxes.scores >= limits.conf) for boxes in found]
