"""Subsets, resamples and errors, against the plain scores."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmplant.data.dataset import Photo
from mmplant.evaluation import bootstrap, errors
from mmplant.evaluation.detection import Truth, score_detections
from mmplant.evaluation.matches import Matches
from mmplant.ops.nms import Detections

CLASSES = "abcd"
seeded = settings(max_examples=15, derandomize=True, deadline=None)


def crowded(seed, photos=12):
    rng, truths, found = np.random.default_rng(seed), [], []
    for count in [3, *rng.integers(0, 6, photos - 1)]:
        corners = rng.uniform(0, 50, (count, 2))
        boxes = np.float32(np.hstack([corners, corners + rng.uniform(25, 40, (count, 2))]))
        truths.append(Truth(boxes, rng.integers(0, 3, count)))
        labels = np.concatenate([truths[-1].labels, rng.integers(0, 4, 2 * count)])
        near = np.float32(np.tile(boxes, (3, 1)) + rng.normal(0, 3, (3 * count, 4)))
        found.append(Detections(near, rng.random(3 * count, np.float32), labels))
    return truths, found


def detections(*rows):
    table = np.float32(rows).reshape(-1, 6)
    return Detections(table[:, :4], table[:, 4], table[:, 5].astype(int))


@seeded
@given(st.integers(0, 999))
def test_a_resample_scores_as_the_set_with_those_photos_repeated(seed):
    truths, found = crowded(seed)
    weights = np.vstack([np.ones(12, int), bootstrap.resample(range(12), 2)])
    samples = bootstrap.detection_samples(Matches.of(truths, found, 4), weights, 0.25)
    for row, counts in enumerate(weights):
        drawn = np.repeat(range(12), counts)
        plain = score_detections([truths[i] for i in drawn], [found[i] for i in drawn], CLASSES)
        assert {name: x[row] for name, x in samples.items()} == pytest.approx(
            {name: plain[name] for name in samples}
        )


@seeded
@given(st.integers(0, 999), st.sampled_from([0.0, 0.25, 0.9]))
def test_confusion_errors_and_the_f1_curve_agree_with_precision_and_recall(seed, conf):
    truths, found = crowded(seed)
    metrics = score_detections(truths, found, CLASSES, conf)
    verdicts = [errors.judge(*pair, conf) for pair in zip(truths, found, strict=True)]
    counts = errors.confusion(truths, verdicts, 4)
    rows = metrics["per_class"].values()
    assert counts.diagonal().tolist() == [*(row["hits"] for row in rows), 0]
    assert counts.sum(1)[:4].tolist() == [row["instances"] for row in rows]
    assert counts.sum(0)[:4].tolist() == [row["detections"] for row in rows]
    missed, *false = errors.error_counts(verdicts).values()
    assert (missed, sum(false)) == (
        counts[:4].sum() - counts.trace(),
        counts[:, :4].sum() - counts.trace(),
    )
    assert Matches.of(truths, found, 4).f1_curve(np.array([conf])) == pytest.approx(metrics["f1"])


def test_each_kind_of_error():
    truth = Truth(
        np.float32([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]]), np.array([0, 1, 0])
    )
    found = detections(
        [0, 0, 10, 10, 0.9, 0],
        [1, 0, 10, 10, 0.8, 0],
        [20, 0, 30, 10, 0.7, 0],
        [46, 0, 56, 10, 0.6, 0],
        [80, 80, 90, 90, 0.5, 1],
        [40, 0, 50, 10, 0.1, 0],
    )
    verdict = errors.judge(truth, found, 0.25)
    assert verdict.kinds.tolist() == ["right", *errors.FALSE_KINDS]
    assert verdict.missed.tolist() == [False, True, True]
    assert errors.confusion([truth], [verdict], 2).tolist() == [[1, 0, 1], [1, 0, 0], [2, 1, 0]]


@pytest.mark.parametrize("scale", [1, 10])
def test_size_is_relative_to_the_photo(scale):
    boxes = np.float32([[0, 0, 10, 10], [100, 100, 300, 300]]) * scale
    photo = Photo(Path("leaf"), 640 * scale, 480 * scale, boxes, np.array([0, 0]))
    false = np.array([400, 0, 410, 10]) * scale
    found = detections([*false, 0.9, 0], [*boxes[0], 0.8, 0], [*boxes[1], 0.7, 0])
    sizes = errors.by_size(Matches.of([photo], [found], 1), [photo])
    scores = {name: x.scores(np.ones((1, 1)), 0.25)["mAP50"][0] for name, x in sizes.items()}
    assert (scores["tiny"], scores["large"]) == (0.5, 1)
    assert sizes["medium"].instances(np.ones((1, 1))).sum() == 0


def test_scenes_follow_their_rules():
    apart = np.float32([[i * 5, 0, i * 5 + 4, 4] for i in range(10)])
    truths = [Truth(x, np.zeros(len(x))) for x in (apart, apart[[0, 0]], apart[:9], apart[:0])]
    assert (errors.scene_members(truths, np.array([91, 149, 150, 90])) == np.eye(4)).all()


def test_the_best_threshold_lies_between_hits_and_false_boxes():
    truth = Truth(np.float32([[0, 0, 10, 10]]), np.array([0]))
    found = detections([0, 0, 10, 10, 0.7, 0], [50, 50, 60, 60, 0.5, 0])
    assert errors.best_threshold(Matches.of([truth], [found], 1)) == (0.61, 1)
    assert errors.best_threshold(Matches.of([truth], [detections()], 1)) is None


def test_copies_of_a_photo_do_not_narrow_the_interval():
    labels, probabilities = np.arange(40) % 2, np.eye(2)[np.arange(40) % 3 % 2]

    def accuracy(copies, groups):
        repeated = labels.repeat(copies), probabilities.repeat(copies, 0)
        samples = bootstrap.classification_samples(*repeated, bootstrap.resample(groups, 200))
        return bootstrap.interval(samples["accuracy"])

    low, high = accuracy(1, range(40))
    assert high - low == pytest.approx(2 * 1.96 * 0.5 / 40**0.5, rel=0.2)
    assert accuracy(8, np.arange(40).repeat(8)) == (low, high)
