import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mmplant.models.anchors import AnchorGrid
from mmplant.models.assigners.task_aligned import TaskAlignedAssigner
from mmplant.models.losses.iou import complete_iou
from mmplant.models.samples import PackedSamples, box_targets

CPU = torch.device("cpu")
ROW = AnchorGrid(((1, 4),), (8,), CPU)  # centres at x = 4, 12, 20 and 28, and y = 4


def assign(truth, predicted, logits, grid=ROW, **options):
    """One photo, one class: {anchor: (box, score)}."""
    truth = np.asarray(truth, np.float32).reshape(-1, 4)
    targets = box_targets(PackedSamples([truth], [np.zeros(len(truth), int)], [{}]), CPU)
    predicted = torch.as_tensor(predicted, dtype=torch.float32)
    found = TaskAlignedAssigner(**options).assign(
        torch.as_tensor(logits).float().view(1, -1, 1), lambda _, a: predicted[a], targets, grid
    )
    rows = [row for row in zip(*(x.tolist() for x in found[1:]), strict=True) if row[2] > 0]
    assert len({anchor for anchor, _, _ in rows}) == len(rows)
    return {anchor: (box, score) for anchor, box, score in rows}


def around(scale):
    """The box (0, 0, 24, 8) shrunk about its centre: its CIoU with that box is scale²."""
    return [12 - 12 * scale, 4 - 4 * scale, 12 + 12 * scale, 4 + 4 * scale]


def test_scores_worked_out_by_hand():
    # IoUs 0.81, 0.64 and 0.25 at score 0.5; the perfect fourth anchor lies outside the box.
    found = assign(
        [0, 0, 24, 8], [around(0.9), around(0.8), around(0.5), around(1)], [0] * 4, topk=2
    )
    assert found == {
        0: (0, pytest.approx(0.81, abs=1e-5)),
        1: (0, pytest.approx(0.81 * (0.64 / 0.81) ** 6, abs=1e-5)),
    }


def test_class_score_counts_by_its_root():
    found = assign([0, 0, 24, 8], [around(1)] * 4, [0, np.log(1 / 7), -40, 0], topk=2)
    assert found[1][1] == pytest.approx((0.125 / 0.5) ** 0.5, abs=1e-5)


def test_contested_anchor_goes_to_the_better_overlap():
    left, right = [0, 0, 16, 8], [8, 0, 24, 8]
    found = assign([left, right], [left, [7, 0, 23, 8], right, right], [0] * 4)
    assert {anchor: box for anchor, (box, _) in found.items()} == {0: 0, 1: 1, 2: 1}


def test_a_box_between_cell_centres_still_gets_anchors():
    tiny = [7, 3, 9, 5]
    assert set(assign(tiny, [tiny] * 4, [0] * 4)) == {0, 1}
    assert assign(tiny, [tiny] * 4, [0] * 4, min_side=0) == {}


def test_no_boxes():
    assert assign([], [around(1)] * 4, [0] * 4) == {}


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 12))
def test_agrees_with_the_dense_form(seed, count):
    rng, grid = np.random.default_rng(seed), AnchorGrid(((8, 12), (4, 6)), (8, 16), CPU)
    corners = rng.uniform(-4, 60, (count, 2))
    truth = torch.tensor(np.hstack([corners, corners + rng.uniform(2, 50, (count, 2))])).float()
    predicted = grid.decode(torch.tensor(rng.uniform(0.5, 3, (120, 4))).float())
    logits = torch.tensor(rng.normal(size=120)).float()

    halves = (truth[:, 2:] - truth[:, :2]).clamp(min=16)[:, None] / 2
    inside = ((grid.points - (truth[:, None, :2] + truth[:, None, 2:]) / 2).abs() < halves).all(-1)
    ious = complete_iou(predicted[None], truth[:, None]).clamp(min=0) * inside
    alignment = logits.sigmoid() ** 0.5 * ious**6
    chosen = (alignment >= alignment.topk(10).values[:, -1:]) & (alignment > 0)
    owner = torch.where(chosen.sum(0) > 1, ious.argmax(0), chosen.int().argmax(0))
    expected = {anchor: owner[anchor].item() for anchor in chosen.any(0).nonzero()[:, 0].tolist()}
    found = assign(truth, predicted, logits, grid)
    assert {anchor: box for anchor, (box, _) in found.items()} == expected
