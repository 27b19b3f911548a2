"""How sure a difference between two variants is."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit


class Difference(NamedTuple):
    """A mean over `pairs` pairs of runs, and its 95% interval."""

    mean: float
    low: float
    high: float
    pairs: int

    @property
    def verdict(self) -> str:
        if not (self.low > 0 or self.high < 0):
            return "within noise"
        if self.pairs == 1:
            return "needs more seeds"
        return "gain" if self.low > 0 else "loss"


def difference(gaps: np.ndarray, resampled: np.ndarray) -> Difference:
    """Counts two kinds of chance: which photos were scored, and how each training went.

    Their variances add up, and Student's t with Satterthwaite's degrees of freedom allows for
    how little a few runs say about the second.

    Args:
        gaps: (N,) a variant's score less the baseline's, for each seed and fold.
        resampled: (N, R) the same on resamples of the photos; NaN where undefined.
    """
    pairs, mean = len(gaps), float(gaps.mean())
    means = resampled.mean(0)
    of_photos = means[~np.isnan(means)].var() if not np.isnan(means).all() else 0.0
    of_runs = gaps.var(ddof=1) / pairs if pairs > 1 else 0.0
    total = of_photos + of_runs
    freedom = (pairs - 1) * (total / of_runs) ** 2 if of_runs > 1e-15 else np.inf
    margin = float(stdtrit(min(freedom, 1e6), 0.975) * np.sqrt(total))
    return Difference(mean, max(mean - margin, -1), min(mean + margin, 1), pairs)
