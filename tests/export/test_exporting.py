import json
import shutil

import numpy as np
import pytest
import torch

from mmplant import InputError, load
from mmplant.cli import main
from mmplant.compat.checkpoints import to_plain
from mmplant.engine import config
from mmplant.engine.card import ModelCard
from mmplant.export import exporting, int8
from mmplant.export.check import check_float, stand_in_photos
from mmplant.export.graph import to_onnx
from mmplant.inference.runtimes.base import installed
from mmplant.inference.runtimes.graphs import OpenVinoRuntime

pytestmark = pytest.mark.skipif(
    not all(map(installed, ["onnx", "onnxruntime", "openvino", "nncf"])), reason="needs the extras"
)

# Ends the process at any attempt to look up or reach an address.
WITHOUT_TORCH = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(9))
from mmplant.cli import main
model, data, out = sys.argv[1:]
assert main(["predict", model, data + "/test/images", "--out", out + "/p", "--conf", "0.1"]) == 0
assert main(["test", model, "--out", out + "/t", "--no-report"]) == 0
assert "torch" not in sys.modules and sys.modules["openvino_telemetry"] is None
"""


def card_of(name, size=96):
    cfg = config.load_config(name, {})
    config.set_num_classes(cfg, 3)
    return ModelCard(name, config.task_of(cfg), list("abc"), size, to_plain(cfg.model), "mmplant")


@pytest.fixture(scope="module", params=["onnx", "openvino"])
def exported(request, detector, tmp_path_factory):
    out = tmp_path_factory.mktemp(request.param)
    assert main(["export", str(detector.folder), "--format", request.param, "--out", str(out)]) == 0
    return out


def test_an_export_predicts_and_scores_without_torch(exported, detector, leaves, tmp_path, python):
    python("-c", WITHOUT_TORCH, exported, leaves, tmp_path)
    expected = load(detector, "cpu", "torch").predict(leaves / "test/images", 0.1)
    found = json.loads((tmp_path / "p/predictions.json").read_text())
    assert any(result.detections for result in expected)
    for entry, result in zip(found, expected, strict=True):
        assert [d["label"] for d in entry["detections"]] == [d["label"] for d in result.detections]
        boxes = np.reshape([d["box"] for d in entry["detections"]], (-1, 4))
        np.testing.assert_allclose(boxes, result.found.boxes, atol=0.05)
    metrics = json.loads((tmp_path / "t/metrics.json").read_text())
    assert (metrics["split"], metrics["photos"]) == ("test", 5)
    assert json.loads((exported / "export.json").read_text())["checks"]["float32"]["inputs"] == 15


def test_the_networks_file_is_all_that_it_takes(exported, detector, tmp_path):
    files = [
        shutil.copy(file, tmp_path / f"mine{file.suffix}") for file in exported.glob("model.*")
    ]
    assert load(max(files)).card.classes == load(detector, "cpu", "torch").card.classes


def test_nothing_is_overwritten(exported, detector, tmp_path):
    with pytest.raises(InputError, match="already exists"):
        exporting.export(detector, "onnx", exported)
    with pytest.raises(InputError, match="an export already"):
        exporting.export(exported, "onnx", tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        *("yolov5-n", "yolov6-n", "yolov8-n", "yolov9-t", "yolov10-n", "yolov12-n"),
        *("tdd-yolo-n", "pld-yolo-n", "imnm"),
    ],
)
def test_every_family_keeps_its_results_at_other_sizes(build, name):
    torch.manual_seed(0)
    model, card = build(name), card_of(name, 160)
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1  # or the signal fades, and any graph would pass
    with torch.no_grad():
        leaf = torch.tensor(stand_in_photos()[0]).permute(2, 0, 1)
        inputs = model.data_preprocessor.normalise(torch.stack([leaf, leaf.flip(1, 2), 255 - leaf]))
        features = model.extract_feat(inputs)
        if name == "imnm":
            model.head.prototypes.copy_(features[-1])
        else:
            model.bbox_head(features)
    runtime = OpenVinoRuntime(to_onnx(card, model.eval()).SerializeToString())
    assert check_float(model, runtime, stand_in_photos())["score_off"] < 1e-3
    assert (runtime.about["nms_iou"] == 1) == (name == "yolov10-n")


def test_other_detectors_are_refused():
    with pytest.raises(InputError, match="faster-rcnn-r50 runs on torch only"):
        to_onnx(card_of("faster-rcnn-r50"), None)


def test_a_graph_that_drifts_on_wide_photos_is_not_written(detector, tmp_path, monkeypatch):
    outputs = exporting.GraphRuntime.outputs

    def drifting(runtime, pixels):
        boxes, scores = outputs(runtime, pixels)
        return [boxes + (pixels.shape[1] > pixels.shape[0]), scores]

    monkeypatch.setattr(exporting.GraphRuntime, "outputs", drifting)
    with pytest.raises(InputError, match="drifts from its checkpoint"):
        exporting.export(detector, "onnx", tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["onnx", "openvino"])
def test_int8_learns_from_training_photos_only(detector, leaves, tmp_path, monkeypatch, kind):
    used, candidates = [], int8.candidates
    monkeypatch.setattr(int8, "candidates", lambda *a: used.extend(a[-1]) or candidates(*a))
    monkeypatch.setattr(int8, "CALIBRATION_PHOTOS", 8)
    monkeypatch.setattr(int8, "MAX_LOSS", 0.08)  # seven photos give a coarse score
    exporting.export(detector, kind, tmp_path, int8=True, device="cpu")
    assert {photo.path.parent for photo in used} == {leaves / "train/images"}
    check = json.loads((tmp_path / "export.json").read_text())["checks"]["int8"]
    assert check["photos"] == 7 and check["checkpoint"] > 0.1
    assert sum(file.stat().st_size for file in tmp_path.glob("model.*")) < 6e6  # from 10 MB
    predictor = load(tmp_path)
    assert predictor.runtime.name.startswith(kind)
    samples = int8.Samples.of(leaves, predictor.card, tmp_path / "split.json")
    assert samples.score(predictor) == pytest.approx(check["export"])


def test_int8_that_loses_too_much_is_not_written(detector, tmp_path, monkeypatch):
    scores = iter([0.5, 0.48, 0.485])
    monkeypatch.setattr(int8, "candidates", lambda graph, *_: [graph, graph])
    monkeypatch.setattr(int8.Samples, "score", lambda *_: next(scores))
    with pytest.raises(InputError, match=r"loses 1\.5 points of mAP50_95"):
        exporting.export(detector, "onnx", tmp_path, int8=True, device="cpu")
    assert not any(tmp_path.iterdir())


def test_int8_asks_for_data_when_the_run_is_not_there(detector, tmp_path):
    checkpoint = shutil.copy(detector.folder / "best.pth", tmp_path)
    with pytest.raises(InputError, match="--data"):
        exporting.export(checkpoint, "onnx", tmp_path / "out", int8=True)
