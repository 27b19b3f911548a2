"""Runs an exported network, without torch."""

import copy
import json
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mmplant.engine.card import ModelCard
from mmplant.engine.runs import BEST
from mmplant.errors import InputError
from mmplant.inference.runtimes.base import Runtime, require
from mmplant.inference.threads import cores
from mmplant.ops.nms import Limits, select_detections

FORMAT_VERSION = 1
METADATA = "mmplant"
FILES = {"onnx": "model.onnx", "openvino": "model.xml"}
_CAMERAS = ((1, 1), (4, 3), (3, 2), (16, 9))
_first_use, _used = threading.Lock(), set[str]()


def find_export(model: Path) -> Path | None:
    """The network's file, if `model` is an export or its folder."""
    if model.is_dir():
        files = [model / name for name in FILES.values() if (model / name).exists()]
        return files[0] if files and not (model / BEST).exists() else None
    return model if model.suffix.lower() in (".onnx", ".xml") else None


class GraphRuntime(Runtime):
    """Opens an export's file, or the bytes of an ONNX file.

    Attributes:
        about: What the export says of itself: `card`, `nms_iou` and `precision`.
    """

    def __init__(self, graph: Path | bytes) -> None:
        file = graph if isinstance(graph, Path) else Path(FILES["onnx"])
        if graph is file and not file.is_file():
            raise InputError(f"{file} does not exist. Give an export or its folder.")
        library = require(self.name)
        try:
            self.about = json.loads(self._open(library, str(file) if graph is file else graph))
        except Exception as error:  # each library has errors of its own
            raise InputError(
                f"{file} is damaged, lacks its .bin file, or was not written by `mmplant export`."
                if file.suffix == ".xml"
                else f"{file} is damaged, or was not written by `mmplant export`."
            ) from error
        if self.about["format_version"] > FORMAT_VERSION:
            raise InputError(f"{file} was written by a newer mmplant. Upgrade mmplant.")
        self.card = ModelCard.from_dict(self.about["card"], file)

    def _open(self, library: Any, graph: Any) -> str:
        """Reads the network, and returns our metadata in it."""
        raise NotImplementedError

    def _infer(self, batch: np.ndarray) -> Sequence[np.ndarray]:
        raise NotImplementedError

    def outputs(self, pixels: np.ndarray) -> list[np.ndarray]:
        """One BGR input to its (A, 4) boxes and (A, C) scores, or to its (C,) probabilities."""
        # A library sets up its NumPy bindings on first use. Two threads in there deadlock.
        with nullcontext() if self.name in _used else _first_use:
            outputs = self._infer(to_input(pixels))
        _used.add(self.name)
        return [output[0] for output in outputs]

    def run(
        self, inputs: Sequence[np.ndarray], sizes: Sequence[tuple[int, int]], limits: Limits
    ) -> list:
        if self.card.task == "classification":
            return [self.outputs(pixels)[0] for pixels in inputs]
        limits = replace(limits, iou=self.about["nms_iou"])
        return [
            select_detections(boxes, scores, limits) for boxes, scores in map(self.outputs, inputs)
        ]


def to_input(pixels: np.ndarray) -> np.ndarray:
    """An exported network takes (1, H, W, 3) RGB."""
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)[None]


class OpenVinoRuntime(GraphRuntime):
    name = "openvino"

    def _open(self, library: Any, graph: Any) -> str:
        self._core, self._lock = library.Core(), threading.Lock()
        self._model = self._core.read_model(graph)
        self._pools: dict[tuple, tuple[Any, list]] = {}
        return self._model.get_rt_info(["framework", METADATA]).astype(str)

    def ready_for(self, inputs: int) -> "OpenVinoRuntime":
        # One input gets every core. Many finish sooner side by side, on a core or two each.
        runtime = copy.copy(self)
        runtime.lanes = min(cores(), 8) if inputs >= 8 else 1
        return runtime

    @cached_property
    def _usual_shapes(self) -> set[tuple[int, ...]]:
        sizing, sizes = self.card.sizing, [*_CAMERAS, *(size[::-1] for size in _CAMERAS)]
        return {(1, *sizing.input_size(*sizing.scaled_size(*size)), 3) for size in sizes}

    def _compile(self, shape: tuple[int, ...] | None) -> Any:
        model = self._model.clone()
        if shape:
            model.reshape(list(shape))
        # Left to itself, OpenVINO computes in 16 bits where the CPU can, and boxes move.
        options = dict(INFERENCE_PRECISION_HINT="f32", ENABLE_CPU_PINNING=False)
        return self._core.compile_model(model, "CPU", dict(options, NUM_STREAMS=self.lanes))

    def _infer(self, batch: np.ndarray) -> Sequence[np.ndarray]:
        # A network compiled for one shape is faster, but compiling takes as long as 20 photos.
        shape = batch.shape if batch.shape in self._usual_shapes else None
        with self._lock:
            if (self.lanes, shape) not in self._pools:
                self._pools[self.lanes, shape] = self._compile(shape), []
            compiled, idle = self._pools[self.lanes, shape]
            request = idle.pop() if idle else compiled.create_infer_request()
        outputs = request.infer([batch], share_inputs=True).to_tuple()
        idle.append(request)
        return outputs


class OnnxRuntime(GraphRuntime):
    name = "onnxruntime"

    def _open(self, library: Any, graph: Any) -> str:
        options = library.SessionOptions()
        options.log_severity_level = 3
        # Idle threads that spin would take the cores from decoding.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = library.InferenceSession(graph, options, ["CPUExecutionProvider"])
        return self._session.get_modelmeta().custom_metadata_map[METADATA]

    def _infer(self, batch: np.ndarray) -> Sequence[np.ndarray]:
        return self._session.run(None, {"pixels": batch})


RUNTIMES: dict[str, type[GraphRuntime]] = {"openvino": OpenVinoRuntime, "onnxruntime": OnnxRuntime}
