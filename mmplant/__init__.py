"""Plant disease detection and classification on MMDetection and MMPretrain."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mmplant import compat
from mmplant.errors import InputError

if TYPE_CHECKING:
    from mmplant.engine.training import train
    from mmplant.inference.predictor import load
    from mmplant.inference.scoring import test

__version__ = "0.1.0"
__all__ = ["InputError", "load", "test", "train"]

_VERBS = {"train": "engine.training", "test": "inference.scoring", "load": "inference.predictor"}

compat.install()


def __getattr__(name: str) -> Any:
    # The verbs load on first use, so that `import mmplant` does not import torch.
    if name not in _VERBS:
        raise AttributeError(f"module 'mmplant' has no attribute {name!r}")
    return getattr(import_module(f".{_VERBS[name]}", __name__), name)
