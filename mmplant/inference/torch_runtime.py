import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from mmplant.compat.devices import pick_device
from mmplant.engine.card import ModelCard
from mmplant.engine.models import build_model
from mmplant.evaluation.metrics import arrays
from mmplant.inference.runtimes.base import Runtime
from mmplant.models.layers.conv import ConvNorm
from mmplant.models.samples import PackedSamples
from mmplant.ops.nms import Detections, Limits, select_detections


class TorchRuntime(Runtime):
    """Runs any model that a checkpoint describes."""

    name = "torch"

    def __init__(self, card: ModelCard, weights: dict[str, Tensor], device: str | None) -> None:
        self.card, self.weights, self.device = card, weights, pick_device(device)
        self._lock, self._on_gpu = threading.Lock(), self.device.type == "cuda"
        self._build(Limits())
        # A GPU waits for Python unless it gets much at once. A CPU is fastest within its cache.
        light = card.task == "classification" or hasattr(self.model, "decode")
        pixels = (16 if light else 4) * 640**2 if self._on_gpu else 640**2
        self.batch = min(max(pixels // card.img_size**2, 1), 32)

    def _build(self, limits: Limits) -> None:
        self._built_for = limits
        model = build_model(self.card, self.weights, limits)
        for layer in model.modules():
            if type(layer) is ConvNorm and isinstance(layer.bn, nn.BatchNorm2d):
                layer.conv, layer.bn = fuse_conv_bn_eval(layer.conv, layer.bn), nn.Identity()  # type: ignore[assignment]
        self.model: Any = model.to(self.device)

    def run(
        self, inputs: Sequence[np.ndarray], sizes: Sequence[tuple[int, int]], limits: Limits
    ) -> list:
        with self._lock, torch.no_grad():
            if self.card.task == "classification":
                samples = self.model(self._upload(inputs, False), mode="predict")
                return list(torch.stack([sample.pred_score for sample in samples]).cpu().numpy())
            if hasattr(self.model, "decode"):
                return self._run_dense(inputs, replace(limits, iou=self.model.bbox_head.limits.iou))
            return self._run_any(inputs, sizes, limits)

    def _upload(self, inputs: Sequence[np.ndarray], round_up: bool) -> Tensor:
        count = len(inputs)
        if round_up and self._on_gpu:  # cuDNN plans anew for each shape, so keep the shapes few
            count = min((size for size in (1, 4, self.batch) if size >= count), default=count)
        shape = (count, *inputs[0].shape)
        pixels = torch.empty(shape, dtype=torch.uint8, pin_memory=self._on_gpu)
        np.stack(inputs, out=pixels.numpy()[: len(inputs)])
        pixels = pixels.to(self.device, non_blocking=self._on_gpu).permute(0, 3, 1, 2)
        return self.model.data_preprocessor.normalise(pixels)

    def _run_dense(self, inputs: Sequence[np.ndarray], limits: Limits) -> list[Detections]:
        boxes, scores = (x[: len(inputs)] for x in self.model.decode(self._upload(inputs, True)))
        passing = scores.amax(-1) >= limits.conf  # only these anchors leave the device
        rows = torch.cat([boxes, scores], -1)[passing].cpu().numpy()
        ends = passing.sum(1).cumsum(0).tolist()
        return [select_detections(x[:, :4], x[:, 4:], limits) for x in np.split(rows, ends[:-1])]

    def _run_any(
        self, inputs: Sequence[np.ndarray], sizes: Sequence[tuple[int, int]], limits: Limits
    ) -> list[Detections]:
        # MMDetection's heads copy their limits when they are built.
        needed = replace(limits, conf=min(limits.conf, self._built_for.conf))
        if needed != self._built_for:
            self._build(needed)
        shape = inputs[0].shape[:2]
        common = dict(scale_factor=(1.0, 1.0), batch_input_shape=shape, pad_shape=shape)
        samples = PackedSamples(
            [np.zeros((0, 4), np.float32)] * len(inputs),
            [np.zeros(0, np.int64)] * len(inputs),
            [dict(common, img_shape=size[::-1], ori_shape=size[::-1]) for size in sizes],
        )
        found = [
            Detections(*arrays(sample.pred_instances, "bboxes", "scores", "labels"))
            for sample in self.model(self._upload(inputs, False), samples[:], mode="predict")
        ]
        return [boxes.take(boxes.scores >= limits.conf) for boxes in found]
