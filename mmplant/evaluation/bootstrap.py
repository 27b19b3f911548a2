"""Intervals from resampling source photos, so that copies of one photo count as one draw.

Equal groups give equal resamples, so two models' results on one set can be subtracted.
"""

from collections.abc import Sequence

import numpy as np

from mmplant.evaluation.classification import score_classification
from mmplant.evaluation.matches import Matches

RESAMPLES = 1000
CLASSIFICATION = ("accuracy", "precision", "sensitivity", "specificity", "f1")
_MOST_CELLS = 4_000_000  # resamples times labelled boxes, held at once


def resample(groups: Sequence[int], resamples: int = RESAMPLES) -> np.ndarray:
    """(R, N) how often each photo is drawn, given each photo's group."""
    names, group = np.unique(groups, return_inverse=True)
    chances = np.full(len(names), 1 / len(names))
    return np.random.default_rng(0).multinomial(len(names), chances, resamples)[:, group]


def interval(values: np.ndarray) -> tuple[float, float]:
    """The central 95% of one figure's resampled values."""
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)


def detection_samples(matches: Matches, weights: np.ndarray, conf: float) -> dict[str, np.ndarray]:
    """Each headline figure's (R,) values, for the weights that `resample` gives."""
    step = max(_MOST_CELLS // max(len(matches.truth_labels), 1), 1)
    parts = [matches.scores(weights[i : i + step], conf) for i in range(0, len(weights), step)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def classification_samples(
    labels: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """The same for (N,) true classes and (N, C) probabilities. An undefined value is NaN."""
    names = list(map(str, range(probabilities.shape[1])))
    draws = (np.repeat(np.arange(len(labels)), counts) for counts in weights)
    scores = (score_classification(labels[draw], probabilities[draw], names) for draw in draws)
    values = np.array([[row[name] for name in CLASSIFICATION] for row in scores], float)
    return dict(zip(CLASSIFICATION, values.T, strict=True))
