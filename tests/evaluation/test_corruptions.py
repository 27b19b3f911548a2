import cv2
import numpy as np
import pytest

from mmplant.evaluation.corruptions import CORRUPTIONS, corrupt
from mmplant.synthetic import draw_leaf


@pytest.mark.parametrize("kind", CORRUPTIONS)
def test_each_grade_is_worse_than_the_last_and_repeats(kind):
    leaf = draw_leaf(np.random.default_rng(0))[0][:150]
    copies = [corrupt(leaf, kind, level, 3) for level in CORRUPTIONS[kind].levels]
    assert all(copy.shape == leaf.shape and copy.dtype == np.uint8 for copy in copies)
    mild, medium, severe = (cv2.absdiff(copy, leaf).mean() for copy in copies)
    assert 0 < mild < medium < severe
    assert (corrupt(leaf, kind, CORRUPTIONS[kind].levels[0], 3) == copies[0]).all()


@pytest.mark.parametrize("seed", range(4))
def test_blur_leaves_a_lesion_centred_in_its_box(seed):
    pixels = np.zeros((200, 400, 3), np.uint8)
    pixels[48:53, 98:103] = 255
    blurred = corrupt(pixels, "motion blur", 4, seed)[..., 0]
    y, x = (np.average(axis, weights=blurred) for axis in np.indices(blurred.shape))
    assert (y, x) == pytest.approx((50, 100), abs=0.05)
    assert blurred.max() < 128
