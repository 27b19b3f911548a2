"""Scores of a classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def score_classification(
    labels: np.ndarray, probabilities: np.ndarray, classes: Sequence[str]
) -> dict[str, Any]:
    """(N,) true classes and (N, C) probabilities to the contents of metrics.json."""
    return {"accuracy": float((probabilities.argmax(1) == labels).mean())}
