import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch

from mmplant import InputError, load
from mmplant.engine.models import build_model, read_model
from mmplant.inference.runtimes import converting
from mmplant.inference.runtimes.graphs import GraphRuntime
from mmplant.ops.nms import Limits, select_detections


@pytest.fixture(scope="module")
def photos(leaves):
    """Twenty, in three shapes."""
    square = [cv2.imread(str(file)) for file in sorted(leaves.glob("train/images/*"))[:20]]
    return [(x, x[:130], x[:, :100])[index % 3] for index, x in enumerate(square)]


def assert_same(ours, theirs, pixels=0.01, score=1e-4):
    assert sum(len(result.detections) for result in theirs) >= len(theirs) / 2
    for one, other in zip(ours, theirs, strict=True):
        assert one.found.labels.tolist() == other.found.labels.tolist()
        np.testing.assert_allclose(one.found.boxes, other.found.boxes, atol=pixels)
        np.testing.assert_allclose(one.found.scores, other.found.scores, atol=score)


def test_torch_gives_the_plain_models_boxes(detector, photos):
    card, weights = read_model(detector.folder)
    model, photo = build_model(card, weights), cv2.resize(photos[0], (128, 128))
    with torch.no_grad():
        inputs = model.data_preprocessor.normalise(torch.tensor(photo)[None].permute(0, 3, 1, 2))
        expected = select_detections(*(x[0].numpy() for x in model.decode(inputs)), Limits(0.05))
    [result] = load(detector, "cpu", "torch").predict(photo, 0.05)
    assert len(expected.boxes)
    np.testing.assert_allclose(result.found.boxes, expected.boxes.clip(0, 128), atol=0.01)


def test_many_photos_convert_once_and_keep_the_results(detector, photos, tmp_path, monkeypatch):
    pytest.importorskip("openvino")
    monkeypatch.setenv("MMPLANT_CACHE", str(tmp_path / "cache"))
    checkpoint = shutil.copy(detector.folder / "best.pth", tmp_path)
    expected = load(checkpoint, "cpu", "torch").predict(photos, 0.1)
    predictor = load(checkpoint, "cpu")
    predictor.predict(photos[:3])
    assert predictor.runtime.name == "torch"
    assert_same(predictor.predict(photos, 0.1), expected)
    assert predictor.runtime.name == load(checkpoint, "cpu").runtime.name == "openvino"
    pytest.importorskip("onnxruntime")
    assert_same(load(checkpoint, runtime="onnxruntime").predict(photos, 0.1), expected)

    [cached] = (tmp_path / "cache").rglob("*.onnx")
    whole = cached.read_bytes()
    cached.write_bytes(whole[:1000])
    assert load(checkpoint, "cpu").runtime.name == "torch"
    cached.write_bytes(whole)
    stored = torch.load(checkpoint)
    next(iter(stored["state_dict"].values())).add_(1)
    torch.save(stored, checkpoint)
    assert load(checkpoint, "cpu").runtime.name == "torch"  # other weights under the same name


def test_a_model_that_does_not_convert_stays_on_torch(
    detector, photos, tmp_path, monkeypatch, caplog
):
    def fail(_):
        raise InputError("It drifts.")

    monkeypatch.setenv("MMPLANT_CACHE", str(tmp_path))
    monkeypatch.setattr(converting.ConvertingRuntime, "_convert", fail)
    predictor = load(detector, "cpu")
    assert len(predictor.predict(photos)) == 20
    assert predictor.runtime.name == "torch" and "It drifts." in caplog.text


def test_a_librarys_first_call_is_made_alone():
    events = []

    class Slow(GraphRuntime):
        name = "slow"

        def _infer(self, batch):
            events.append("in")
            time.sleep(0.05)
            events.append("out")
            return [batch]

    runtime = object.__new__(Slow)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(runtime.outputs, np.zeros((3, 4, 4, 3), np.uint8)))
    assert events[:2] == ["in", "out"] and len(events) == 6


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("best.pth", {"runtime": "tensorrt"}, "unknown"),
        ("best.pth", {"runtime": "onnxruntime", "device": "cuda"}, "run on the CPU"),
        ("missing.pth", {}, "does not exist"),
        ("missing.onnx", {}, "does not exist"),
        ("junk.onnx", {}, "damaged"),
        ("junk.onnx", {"runtime": "torch"}, "cannot run"),
    ],
)
def test_mistakes_in_the_model(tmp_path, name, options, message):
    (tmp_path / "junk.onnx").write_text("junk")
    with pytest.raises(InputError, match=message):
        load(tmp_path / name, **options)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("tile", [False, True])
def test_a_gpu_gives_the_cpus_boxes(detector, photos, monkeypatch, tile):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    predictor = load(detector)
    assert predictor.runtime.device.type == "cuda"
    expected = load(detector, "cpu", "torch").predict(photos * 2, 0.1, tile=tile)
    assert_same(predictor.predict(photos * 2, 0.1, tile=tile), expected, 0.05, 1e-3)
