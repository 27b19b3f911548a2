"""Whether a classifier's probabilities can be believed, and how its features lie."""

from typing import NamedTuple

import numpy as np

BINS = 10


class Calibration(NamedTuple):
    """For each tenth of confidence: its photos, their mean confidence and their accuracy."""

    photos: np.ndarray
    confidence: np.ndarray
    accuracy: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error (Naeini et al. 2015)."""
        return float(np.average(abs(self.confidence - self.accuracy), weights=self.photos))


def calibration(labels: np.ndarray, probabilities: np.ndarray) -> Calibration:
    confidence, right = probabilities.max(1), probabilities.argmax(1) == labels
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    photos = np.bincount(bins, minlength=BINS)
    means = (np.bincount(bins, x, BINS) / np.maximum(photos, 1) for x in (confidence, right))
    return Calibration(photos, *means)


def principal_plane(features: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(M, D) points on the first two components of (N, D) features, and those two's variance."""
    mean = features.mean(0)
    _, spread, axes = np.linalg.svd(features - mean, full_matrices=False)
    missing = (0, max(2 - len(axes), 0))  # of a set with one photo
    shares = np.pad(spread**2, missing)[:2] / max((spread**2).sum(), 1e-12)
    return (points - mean) @ np.pad(axes[:2], (missing, (0, 0))).T, shares


def even_sample(labels: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` places in (N,) `labels`, drawn from each class in turn."""
    order = np.random.default_rng(0).permutation(len(labels))
    turns = np.empty(len(labels), int)
    for label in np.unique(labels):
        members = labels[order] == label
        turns[members] = np.arange(members.sum())
    return np.sort(order[np.argsort(turns, kind="stable")[:most]])
