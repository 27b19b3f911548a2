"""`mmplant.train` and `mmplant.test`, which the commands call too."""

from typing import Any

from mmplant.engine.runs import Run
from mmplant.inference.scoring import test

__all__ = ["test", "train"]


def train(*args: Any, **kwargs: Any) -> Run:
    """See `mmplant.engine.training.train`."""
    from mmplant.engine import training

    return training.train(*args, **kwargs)
