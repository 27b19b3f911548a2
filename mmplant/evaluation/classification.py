"""Scores of a classifier, all from its confusion matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1)


def score_classification(
    labels: np.ndarray, probabilities: np.ndarray, classes: Sequence[str]
) -> dict[str, Any]:
    """(N,) true classes and (N, C) probabilities to the contents of metrics.json.

    `accuracy` is top-1. The other figures take one class against the rest, and are averaged with
    equal weights over the classes that have a photo. A class with none has no sensitivity or F1.
    """
    count = len(classes)
    pairs = labels * count + probabilities.argmax(1)
    confusion = np.bincount(pairs, minlength=count**2).reshape(count, count)
    hits, instances, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    others = len(labels) - instances
    rejected = others - (predicted - hits)
    present = instances > 0
    # Each figure by class, and where it means anything.
    figures = {
        "precision": (_share(hits, predicted), present | (predicted > 0)),
        "sensitivity": (_share(hits, instances), present),
        "specificity": (_share(rejected, others), others > 0),
        "f1": (_share(2 * hits, instances + predicted), present),
        "one_vs_rest_accuracy": ((hits + rejected) / len(labels), np.ones(count, bool)),
    }
    return {
        "accuracy": float(hits.sum() / len(labels)),
        **{
            key: float(values[present & known].mean()) if (present & known).any() else None
            for key, (values, known) in figures.items()
        },
        "per_class": {
            name: {
                "instances": int(instances[i]),
                "predictions": int(predicted[i]),
                "hits": int(hits[i]),
                **{key: float(x[i]) if known[i] else None for key, (x, known) in figures.items()},
            }
            for i, name in enumerate(classes)
        },
        "confusion_matrix": confusion.tolist(),  # a row for each true class
    }
