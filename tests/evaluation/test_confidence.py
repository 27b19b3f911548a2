import numpy as np
import pytest
from sklearn.decomposition import PCA

from mmplant.evaluation.confidence import calibration, even_sample, principal_plane


def test_calibration_error_weighs_each_bin_by_its_photos():
    probabilities = np.array([[1, 0], [0.65, 0.35], [0.65, 0.35], [0.35, 0.65]])
    bins = calibration(np.array([0, 0, 1, 0]), probabilities)
    assert bins.photos.tolist() == [0, 0, 0, 0, 0, 0, 3, 0, 0, 1]
    assert bins.error == pytest.approx(0.75 * (0.65 - 1 / 3))


def test_the_plane_is_that_of_pca():
    features = np.random.default_rng(0).normal(size=(30, 5)) * [5, 3, 1, 1, 1]
    points, shares = principal_plane(features, features[:3] + 1)
    pca = PCA(2).fit(features)
    assert abs(points) == pytest.approx(abs(pca.transform(features[:3] + 1)))
    assert shares == pytest.approx(pca.explained_variance_ratio_)
    assert principal_plane(features[:1], features)[0].shape == (30, 2)


def test_a_sample_keeps_rare_classes():
    labels = np.repeat([0, 1, 2], [100, 2, 50])
    assert np.bincount(labels[even_sample(labels, 12)]).tolist() == [5, 2, 5]
