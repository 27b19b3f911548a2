"""Plant disease detection and classification on MMDetection and MMPretrain."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

from mmplant import compat
from mmplant.errors import InputError

if TYPE_CHECKING:
    from mmplant.inference.predictor import load
    from mmplant.verbs import test, train

__version__ = "0.2.0"
__all__ = ["InputError", "load", "test", "train"]

_VERBS = {"train": "verbs", "test": "verbs", "load": "inference.predictor"}

compat.install()

# What was done to a user's data is said on standard error, unless their program logs elsewhere.
_console = logging.StreamHandler()
_console.addFilter(lambda record: not logging.root.handlers)
logging.getLogger(__name__).addHandler(_console)
logging.getLogger(__name__).setLevel(logging.INFO)


def __getattr__(name: str) -> Any:
    # The verbs load on first use, so that `import mmplant` does not import torch.
    if name not in _VERBS:
        raise AttributeError(f"module 'mmplant' has no attribute {name!r}")
    return getattr(import_module(f".{_VERBS[name]}", __name__), name)
