import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmplant.errors import InputError
from mmplant.inference.tiling import OVERLAP, join_tiles, tile_windows
from mmplant.ops.nms import Detections

quick = settings(derandomize=True, deadline=None, max_examples=40)


def found(boxes, scores):
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    return Detections(boxes, np.array(scores, np.float32), np.zeros(len(scores), int))


def boxes_of(prediction):
    return sorted(prediction.found.boxes.round().astype(int).tolist())


@quick
@given(st.integers(1, 3000), st.integers(1, 3000), st.integers(64, 700))
def test_tiles_cover_the_photo_and_overlap(width, height, side):
    whole, *tiles = tile_windows((width, height), side).tolist()
    assert whole == [0, 0, width, height]
    assert bool(tiles) == (max(width, height) > side)
    for axis, length in enumerate((width, height) if tiles else ()):
        starts, ends = np.array(sorted({(tile[axis], tile[axis + 2]) for tile in tiles})).T
        assert (starts[0], ends[-1]) == (0, length)
        assert (ends - starts == min(side, length)).all()
        assert (ends[:-1] - starts[1:] >= OVERLAP * side - 1).all()


@quick
@given(st.integers(0, 10**6), st.sampled_from([12, 40, 150]))
def test_each_lesion_gets_one_box_wherever_the_seams_fall(finder, patches, seed, largest):
    rng, size, placed = np.random.default_rng(seed), (620, 470), []
    for _ in range(40):
        sides = rng.integers(6, largest, 2)
        corner = rng.integers(0, size - sides)
        box = np.concatenate([corner, corner + sides])
        if all(((box[:2] > b[2:] + 11) | (b[:2] > box[2:] + 11)).any() for b in placed):
            placed.append(box)
    [result] = finder(batch=5, lanes=2).predict(patches(size, placed), tile=True)
    assert len(result.detections) == len(placed)
    gaps = np.abs(result.found.boxes[:, None] - np.array(placed)).max(2).min(0)
    assert gaps.max() <= 5  # one pixel of the whole-photo pass


def test_tiles_find_what_the_whole_photo_hides(finder, patches):
    small = [[20, 30, 26, 36], [700, 500, 707, 506]]
    photo = patches((1280, 960), small)
    assert finder().predict(photo)[0].detections == []
    assert boxes_of(finder().predict(photo, tile=True)[0]) == small


def test_neighbours_on_a_seam_stay_apart(finder, patches):
    row = [[x, 40, x + 14, 60] for x in range(70, 170, 16)]  # 2 px apart, across both seams
    [result] = finder().predict(patches((1500, 128), row), tile=True)
    assert boxes_of(result) == row


def test_a_lesion_inside_another_is_kept(finder, patches):
    [result] = finder().predict(
        patches((256, 256), [[60, 60, 200, 200]], [[110, 110, 124, 124]]), tile=True
    )
    assert boxes_of(result) == [[60, 60, 200, 200], [110, 110, 124, 124]]


def test_pieces_are_joined_when_the_whole_photo_misses_the_lesion(finder, patches):
    streak = [[30, 100, 900, 106]]
    assert boxes_of(finder().predict(patches((1280, 300), streak), tile=True)[0]) == streak


def test_two_boxes_of_one_tile_are_never_joined():
    pair = [[85, 10, 95, 30], [85, 15, 95, 35]]  # IoU 0.6, and both in the overlap
    views = [found([], []), found(pair, [0.9, 0.6]), found(pair, [0.7, 0.8])]
    joined = join_tiles(views, tile_windows((180, 100), 100))
    assert joined.boxes.tolist() == pair
    assert joined.scores.tolist() == pytest.approx([0.9, 0.8])


@pytest.mark.parametrize("faint", [0.01, 0.15])
def test_a_faint_box_does_not_change_a_sure_one(faint):
    views = [found([[42, 10, 75, 40]], [0.9]), found([[50, 10, 70, 40]], [faint]), found([], [])]
    assert join_tiles(views, tile_windows((180, 100), 100)).boxes[0].tolist() == [42, 10, 75, 40]


def test_only_a_given_max_det_caps_a_tiled_photo(finder, patches):
    grid = [[x, y, x + 6, y + 6] for x in range(5, 600, 30) for y in range(5, 600, 30)]
    photo = patches((640, 640), grid)
    assert len(finder().predict(photo, tile=True)[0].detections) == 400
    assert len(finder().predict(photo, max_det=350, tile=True)[0].detections) == 350


def test_a_larger_tile_gives_boxes_in_the_photo(finder, patches):
    photo = patches((1024, 256), [[600, 100, 612, 112]])
    assert boxes_of(finder().predict(photo, tile=256)[0]) == [[600, 100, 612, 112]]
    with pytest.raises(InputError, match="at least 64"):
        finder().predict(photo, tile=8)
