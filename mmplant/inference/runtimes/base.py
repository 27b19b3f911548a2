import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from mmplant.engine.card import ModelCard
from mmplant.errors import InputError
from mmplant.ops.nms import Limits

MANY = 16  # inputs: from here on, it pays to set up for speed
_EXTRAS = dict(onnxruntime="onnx", nncf="int8", starlette="serve", uvicorn="serve")


class Runtime:
    """Runs a model's network.

    Attributes:
        batch: The most inputs that one call of `run` should get.
        lanes: How many calls should run at once.
    """

    name: str
    card: ModelCard
    batch = lanes = 1

    def ready_for(self, inputs: int) -> "Runtime":
        """The runtime that gets through about this many inputs soonest."""
        return self

    def run(
        self, inputs: Sequence[np.ndarray], sizes: Sequence[tuple[int, int]], limits: Limits
    ) -> list:
        """(H, W, 3) uint8 BGR inputs of one shape to detections in their pixels, or probabilities.

        Args:
            sizes: The (width, height) of each photo within its padded input.
        """
        raise NotImplementedError


def installed(module: str) -> bool:
    return find_spec(module) is not None


def require(module: str) -> Any:
    """Imports an optional library, with the usage reports of every runtime switched off."""
    if not installed(module):
        package = f"'mmplant[{_EXTRAS[module]}]'" if module in _EXTRAS else module
        raise InputError(f"This needs {module}. Install it with: pip install {package}")
    os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1", NNCF_CI="1")
    # Older releases of OpenVINO know no switch, but report nothing when this import fails.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    return import_module(module)
