import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mmplant.datasets.view import RandomView


def test_views_without_a_zoom_or_shift_are_the_eight_exact_turns_and_flips():
    photo = np.arange(6 * 6 * 3, dtype=np.uint8).reshape(6, 6, 3)
    expected = {np.rot90(side, k).tobytes() for side in (photo, photo[::-1]) for k in range(4)}
    np.random.seed(0)
    view = RandomView(translate=0, zoom=0)
    assert {view({"img": photo})["img"].tobytes() for _ in range(80)} == expected


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 2**32 - 1), st.integers(8, 65))
def test_a_view_keeps_the_size_and_has_no_blank_border(seed, side):
    np.random.seed(seed)
    photo = np.random.randint(200, 211, (side, side, 3), np.uint8)
    photo.flags.writeable = False
    view = RandomView()({"img": photo})["img"]
    assert view.shape == photo.shape
    assert view.min() >= 200
