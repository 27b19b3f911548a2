import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from mmplant.evaluation.classification import score_classification


def score(labels, predicted, count):
    return score_classification(np.array(labels), np.eye(count)[predicted], "abcde"[:count])


@st.composite
def outcomes(draw):
    count = draw(st.integers(2, 5))
    label = st.integers(0, count - 1)
    pairs = draw(st.lists(st.tuples(label, label), min_size=1, max_size=30))
    return *map(list, zip(*pairs, strict=True)), count


@settings(derandomize=True, max_examples=60, deadline=None)
@given(outcomes())
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scores_equal_scikit_learns(outcome):
    labels, predicted, count = outcome
    ours, present = score(*outcome), sorted(set(labels))
    json.dumps(ours, allow_nan=False)
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(labels, predicted))
    confusion = metrics.confusion_matrix(labels, predicted, labels=range(count))
    assert ours["confusion_matrix"] == confusion.tolist()

    scores = metrics.precision_recall_fscore_support(
        labels, predicted, labels=present, zero_division=0
    )
    tables = metrics.multilabel_confusion_matrix(labels, predicted, labels=present)
    expected = dict(zip(("precision", "sensitivity", "f1"), scores, strict=False))
    expected["one_vs_rest_accuracy"] = tables.trace(axis1=1, axis2=2) / len(labels)
    if len(present) > 1:
        expected["specificity"] = tables[:, 0, 0] / tables[:, 0].sum(1)
    for key, values in expected.items():
        assert [ours["per_class"]["abcde"[i]][key] for i in present] == pytest.approx(values)
        assert ours[key] == pytest.approx(values.mean())


def test_the_papers_accuracy_reads_higher_than_top_1():
    scores = score([0, 1, 2, 3], [0, 1, 3, 2], 4)
    assert (scores["accuracy"], scores["one_vs_rest_accuracy"]) == (0.5, 0.75)


def test_what_no_photo_can_show_has_no_figure():
    scores = score([0, 0], [0, 1], 3)
    rows = scores["per_class"]
    assert scores["specificity"] is None
    assert (rows["b"]["instances"], rows["b"]["precision"], rows["b"]["f1"]) == (0, 0, None)
    assert (rows["c"]["precision"], rows["c"]["sensitivity"]) == (None, None)
