import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torchvision.ops import batched_nms

from mmplant.ops.nms import Detections, Limits, select_detections
from mmplant.ops.resize import GREY, Sizing, boxes_to_photo

quick = settings(max_examples=40, deadline=None, derandomize=True)


@quick
@given(
    st.integers(0, 10**6), st.integers(0, 900), st.integers(1, 120), st.sampled_from([0.1, 0.7, 1])
)
def test_selection_equals_torchvision_on_all_candidates(seed, anchors, max_det, iou):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 60, (anchors, 2))
    boxes = np.float32(np.hstack([corners, corners + rng.uniform(20, 40, (anchors, 2))]))
    scores = np.float32(rng.permutation(anchors * 3).reshape(anchors, 3) / max(anchors * 3, 1))
    found = select_detections(boxes, scores, Limits(0.2, iou, max_det))
    rows, labels = np.nonzero(scores >= 0.2)
    candidates = (np.float64(boxes[rows]), np.float64(scores[rows, labels]), labels)
    kept = batched_nms(*map(torch.from_numpy, candidates), iou)[:max_det].numpy()
    np.testing.assert_array_equal(found.boxes, boxes[rows[kept]])
    np.testing.assert_array_equal(found.labels, labels[kept])


@quick
@given(st.integers(40, 900), st.integers(40, 900), st.sampled_from([64, 320]))
def test_a_patch_maps_back_to_its_place(width, height, img_size):
    photo, sizing = np.zeros((height, width, 3), np.uint8), Sizing(img_size)
    box = np.array([width // 4, height // 4, width * 3 // 4, height])
    photo[box[1] : box[3], box[0] : box[2]] = 255
    scaled = sizing.scale(photo, (width, height))
    padded = sizing.pad(scaled)
    assert max(padded.shape) == img_size
    assert padded.shape[0] % 32 == padded.shape[1] % 32 == 0
    assert (padded[len(scaled) :] == GREY).all()
    ys, xs = np.nonzero(padded[..., 0] > 127)
    seen = np.float32([[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]])
    factors = np.divide(scaled.shape[1::-1], (width, height))
    found = boxes_to_photo(Detections(seen, np.ones(1), np.ones(1)), factors, (width, height))
    assert found.boxes[0] == pytest.approx(box, abs=1 / factors.min())


def test_boxes_are_clipped_and_those_in_the_padding_dropped():
    boxes = np.float32([[-5, 10, 70, 30], [10, 26, 20, 31]])
    found = boxes_to_photo(Detections(boxes, np.ones(2), np.arange(2)), (0.5, 0.5), (128, 50))
    assert found.boxes.tolist() == [[0, 20, 128, 50]]
