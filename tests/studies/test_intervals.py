import numpy as np
import pytest
from scipy import stats

from mmplant.evaluation.bootstrap import resample
from mmplant.studies.intervals import Difference, difference


def test_with_no_noise_from_photos_it_is_the_paired_t_interval():
    gaps = np.array([0.01, 0.03, 0.02, 0.05])
    expected = stats.ttest_1samp(gaps, 0).confidence_interval()
    found = difference(gaps, np.tile(gaps[:, None], 10))
    assert (found.low, found.high) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("seeds", "of_training", "of_photos"), [(3, 0.02, 0.02), (3, 0.002, 0.3), (5, 0.02, 0.2)]
)
def test_it_holds_the_true_difference_about_19_times_in_20(seeds, of_training, of_photos):
    rng, weights, held = np.random.default_rng(0), resample(range(100), 200) / 100, []
    for _ in range(1000):
        by_photo = rng.normal(0.01, of_training, (seeds, 1)) + rng.normal(0, of_photos, 100)
        found = difference(by_photo.mean(1), by_photo @ weights.T)
        held.append(found.low <= 0.01 <= found.high)
    assert 0.92 < np.mean(held) < 0.98


@pytest.mark.parametrize(
    ("low", "high", "pairs", "verdict"),
    [
        (0.01, 0.03, 3, "gain"),
        (-0.03, -0.01, 3, "loss"),
        (-0.01, 0.03, 3, "within noise"),
        (0, 0, 3, "within noise"),
        (0.01, 0.03, 1, "needs more seeds"),
    ],
)
def test_verdict(low, high, pairs, verdict):
    assert Difference((low + high) / 2, low, high, pairs).verdict == verdict
