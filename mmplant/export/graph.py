"""Traces a model into an ONNX graph that carries its classes and its preprocessing."""

import copy
import inspect
import io
import json
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from mmplant.engine.card import ModelCard
from mmplant.errors import InputError
from mmplant.inference.runtimes.base import require
from mmplant.inference.runtimes.graphs import FORMAT_VERSION, METADATA
from mmplant.ops.resize import GREY, STRIDE

OPSET = 17


def can_export(card: ModelCard) -> bool:
    return card.task == "classification" or card.model["type"].endswith("YOLODetector")


def require_exportable(card: ModelCard) -> None:
    if not can_export(card):
        raise InputError(
            f"{card.name} runs on torch only. Export covers the YOLO models, PLD-YOLO, TDD-YOLO, "
            "IMNM and the other classifiers."
        )


class _Network(nn.Module):
    """From (1, H, W, 3) uint8 RGB to boxes and scores before NMS, or to probabilities."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.preprocessor = model, copy.deepcopy(model.data_preprocessor)
        # RGB is what apps hold, and swapping channels in the graph takes a tenth of its time.
        self.preprocessor._channel_conversion = not self.preprocessor._channel_conversion

    def forward(self, pixels: Tensor) -> Any:
        inputs = self.preprocessor.normalise(pixels.permute(0, 3, 1, 2))
        if hasattr(self.model, "decode"):
            return self.model.decode(inputs)
        return self.model(inputs, mode="tensor").softmax(1)


def to_onnx(card: ModelCard, model: Any) -> Any:
    """An `onnx.ModelProto`. A detector's takes any height and width that are multiples of 32."""
    require_exportable(card)
    onnx, detects = require("onnx"), card.task == "detection"
    height, width = (3 * STRIDE, 4 * STRIDE) if detects else (card.img_size, card.img_size)
    axes = dict(pixels={1: "height", 2: "width"}, boxes={1: "anchors"}, scores={1: "anchors"})
    # The tracing exporter is several times quicker, and the only one in torch 2.1.
    tracing = (
        {"dynamo": False} if "dynamo" in inspect.signature(torch.onnx.export).parameters else {}
    )
    with warnings.catch_warnings(), torch.no_grad(), io.BytesIO() as file:
        warnings.simplefilter("ignore")  # what a trace may get wrong, the check finds
        try:
            torch.onnx.export(
                _Network(model).eval(),
                (torch.zeros(1, height, width, 3, dtype=torch.uint8),),
                file,  # type: ignore[arg-type]
                input_names=["pixels"],
                output_names=["boxes", "scores"] if detects else ["probabilities"],
                dynamic_axes=axes if detects else None,
                opset_version=OPSET,
                **tracing,  # type: ignore[arg-type]
            )
        except RuntimeError as error:
            reason = str(error).partition("\n")[0][:200]
            raise InputError(f"{card.name} has a layer that ONNX cannot hold: {reason}") from error
        graph = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(graph, {METADATA: json.dumps(describe(card, model, "float32"))})
    return graph


def to_openvino(graph: Any) -> Any:
    # Unlike reading the graph, this fuses each SiLU, which INT8 needs to be fast.
    return require("openvino").convert_model(io.BytesIO(graph.SerializeToString()))


def describe(card: ModelCard, model: Any, precision: str) -> dict[str, Any]:
    """All that it takes to use an export."""
    detects, side = card.task == "detection", card.img_size
    resize = f"scale both sides to {side}"
    if detects:
        resize = (
            f"scale the longer side to {side}, then pad the right and the bottom with {GREY} to "
            f"multiples of {STRIDE}"
        )
    return {
        "format_version": FORMAT_VERSION,
        "precision": precision,
        "input": f"(1, height, width, 3) uint8 RGB of the upright photo; {resize}",
        "nms_iou": model.bbox_head.limits.iou if detects else None,
        "card": card.to_dict(),
    }
