import io
from itertools import count, islice

import cv2
import numpy as np
import pytest
from PIL import Image

from mmplant.errors import InputError
from mmplant.inference.sources import Source
from mmplant.inference.views import prepare
from mmplant.ops.resize import Sizing


def test_paths_bytes_and_arrays_give_the_same_boxes(finder, patches, tmp_path):
    pixels, file = patches((512, 256), [[100, 40, 200, 120]]), tmp_path / "leaf.png"
    cv2.imwrite(str(file), pixels)
    for photo in (file, str(file), tmp_path, file.read_bytes(), pixels, pixels[None], [pixels]):
        [result] = finder().predict(photo)
        assert (result.width, result.height) == (512, 256)
        assert result.brightness == pytest.approx(0.299 * 255 * 8000 / (512 * 256))
        assert [item["box"] for item in result.detections] == [[100, 40, 200, 120]]


@pytest.mark.parametrize("settings", [{}, {"batch": 4}, {"lanes": 3}, {"batch": 3, "lanes": 2}])
def test_mixed_shapes_and_bad_photos_keep_their_order(finder, patches, settings):
    sizes = [(128, 64), (64, 128), (128, 128)] * 7
    photos = [patches(size, [[0, 0, 4 + index, 8]]) for index, size in enumerate(sizes)]
    photos[5], photos[20] = b"not a photo", b""
    results = finder(**settings).predict(photos)
    assert [index for index, result in enumerate(results) if result.error] == [5, 20]
    for index, result in enumerate(results):
        assert result.image == str(index)
        assert result.error or result.detections[0]["box"] == [0, 0, 4 + index, 8]


def test_an_endless_source_is_read_only_a_little_ahead(finder, patches):
    taken = count()
    stream = finder(lanes=2).stream(patches((64, 64)) for _ in taken)
    assert len(list(islice(stream, 100))) == 100
    assert next(taken) < 150


def test_boxes_are_in_the_upright_full_size_photo(finder, patches):
    upright = patches((1536, 2048), [[160, 320, 640, 1280]])
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright[..., ::-1])).save(file, "JPEG", exif=exif)
    [(result, picture)] = finder().stream_pictures(file.getvalue())
    assert (result.width, result.height) == (1536, 2048)
    assert result.detections[0]["box"] == [160, 320, 640, 1280]
    assert picture.shape == (1024, 768, 3)


@pytest.mark.parametrize("sizing", [Sizing(96), Sizing(96, "stretch")])
def test_the_input_is_the_one_that_validation_uses(sizing):
    noise = np.random.default_rng(0).integers(0, 256, (300, 820, 3), np.uint8)
    data = cv2.imencode(".jpg", noise)[1].tobytes()
    [view] = prepare(Source("", data), sizing, 0, picture=True).views
    assert np.array_equal(view.pixels, sizing.pad(sizing.read(data)[0]))


@pytest.mark.parametrize(
    ("photos", "options", "message"),
    [
        ("no-such-folder", {}, "does not exist"),
        (np.zeros((8, 8, 3)), {}, "uint8 BGR"),
        (np.zeros((8, 8), np.uint8), {}, "uint8 BGR"),
        (Image.new("RGB", (8, 8)), {}, "uint8 BGR"),
        ([None], {}, "not a path"),
        (b"", {"conf": 25}, "--conf"),
        (b"", {"conf": float("nan")}, "--conf"),
        (b"", {"max_det": 0}, "--max-det"),
        (b"", {"every": 0}, "--every"),
    ],
)
def test_mistakes_are_refused_at_once(finder, photos, options, message):
    with pytest.raises(InputError, match=message):
        finder().stream(photos, **options)
