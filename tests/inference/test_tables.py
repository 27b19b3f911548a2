import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmplant.engine.card import ModelCard
from mmplant.inference.tables import Summary, Table, covered_area


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([0, 1, 5, 400]))
def test_covered_area_is_that_of_a_mask(seed, count):
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 700, (count, 2))
    boxes = np.hstack([corners, corners + rng.integers(0, 200, (count, 2))])
    mask = np.zeros((900, 900), bool)
    for x1, y1, x2, y2 in boxes:
        mask[y1:y2, x1:x2] = True
    assert covered_area(boxes / 4) == pytest.approx(mask.sum() / 16)


@pytest.mark.parametrize(
    ("kind", "lines"),
    [
        (Table, ["image,label,score,error", "a.jpg,label,0.75,", "b.jpg,,,damaged"]),
        (
            Summary,
            [
                "image,label,score,rust,label (class),error",
                "a.jpg,label,0.75,0.25,0.75,",
                "b.jpg,,,,,damaged",
            ],
        ),
    ],
)
def test_tables_of_a_classifier(kind, lines):
    card = ModelCard("imnm", "classification", ["rust", "label"], 64, {}, "mmplant")
    table = kind(text := io.StringIO(), card)
    table.add(dict(image="a.jpg", label="label", score=0.75, scores=dict(rust=0.25, label=0.75)))
    table.add(dict(image="b.jpg", error="damaged"))
    assert text.getvalue().splitlines() == lines
