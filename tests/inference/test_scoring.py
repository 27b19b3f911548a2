"""`mmplant.test` itself. A model that knows the answers makes the expected scores exact."""

import json
import shutil

import numpy as np
import pytest
import yaml

import mmplant
from mmplant import InputError, cli
from mmplant.data.read import read_dataset
from mmplant.engine.card import ModelCard
from mmplant.inference import scoring
from mmplant.inference.prediction import Prediction
from mmplant.ops.nms import Detections
from mmplant.synthetic import CLASSES, write_leaves


class Oracle:
    """Predicts each photo's labels."""

    def __init__(self, data, classes=None, renamed=None):
        dataset = read_dataset(data)
        self.card = ModelCard("oracle", "detection", list(classes or dataset.classes), 64, {}, "")
        names = [(renamed or {}).get(name, name) for name in dataset.classes]
        self.ids = np.array([[*self.card.classes, name].index(name) for name in names])
        self.photos = {photo.path: photo for photo in dataset.photos()}

    def stream(self, paths, conf, max_det, tile):
        for photo in map(self.photos.get, paths):
            labels = self.ids[photo.labels]
            found = Detections(photo.boxes, np.ones(len(labels), np.float32), labels)
            found = found.take(labels < len(self.card.classes)).take(slice(max_det or 300))
            yield Prediction(str(photo.path), self.card.classes, photo.width, photo.height, found)


@pytest.fixture
def score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def score(data, oracle=None, **options):
        return scoring.test(tmp_path, data, predictor=oracle or Oracle(data), **options)

    return score


@pytest.mark.parametrize(
    ("split", "name", "photos"),
    [(None, "test", 5), ("valid", "val", 7), (["val", "test"], "val+test", 12)],
)
def test_split_choice(score, leaves, split, name, photos):
    metrics = score(leaves, split=split)
    assert (metrics["split"], metrics["photos"], metrics["mAP50_95"]) == (name, photos, 1)


def test_validation_stands_in_for_a_missing_test_split(score, tmp_path):
    data = write_leaves(tmp_path / "data", {"train": 2, "val": 3})
    assert score(data)["split"] == "val"
    with pytest.raises(InputError, match="no test split"):
        score(data, split="test")


def test_max_det_lifts_the_evaluators_cap_too(score, tmp_path):
    data = write_leaves(tmp_path / "data", {"train": 1, "val": 1})
    grid = [f"0 {x / 20 + 0.025} {y / 20 + 0.025} 0.04 0.04" for x in range(20) for y in range(20)]
    next((data / "val/labels").iterdir()).write_text("\n".join(grid))
    assert score(data)["recall"] == 300 / 400
    metrics = score(data, max_det=1000, out="dense")
    assert (metrics["recall"], metrics["mAP50"]) == (1, 1)
    (entry,) = json.loads((tmp_path / "dense/predictions.json").read_text())
    assert len(entry["detections"]) == 400


def test_classes_are_matched_by_name(score, leaves):
    metrics = score(leaves, Oracle(leaves, ["extra", *CLASSES[::-1]]))
    assert list(metrics["per_class"]) == ["extra", *CLASSES[::-1]]
    assert metrics["mAP50"] == 1
    assert any("no label in these photos: 'extra'" in note for note in metrics["notes"])


def test_the_shipped_mapping_scores_plantdoc(score, real_data):
    data, name = real_data / "plantdoc-tomato", "tomato-village-to-plantdoc"
    listed = next((real_data / "layouts/Tomato-Village").rglob("*Labels.txt")).read_text()
    classes = list(yaml.safe_load(listed).values())
    metrics = score(data, Oracle(data, classes, scoring.find_class_map(name)), class_map=name)
    counts = {name: row["instances"] for name, row in metrics["per_class"].items()}
    assert counts == dict.fromkeys(classes, 0) | dict(Early_blight=19, Healthy=27, Late_blight=14)
    assert sum(note.startswith("Left out the class") for note in metrics["notes"]) == 5
    assert metrics["mAP50"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(class_map="plantdoc"), "tomato-village-to-plantdoc"),
        (dict(conf=25), "--conf"),
        (dict(max_det=0), "--max-det"),
        (dict(out=__file__), "is a file"),
    ],
)
def test_refusals(score, leaves, options, message):
    with pytest.raises(InputError, match=message):
        score(leaves, **options)


@pytest.mark.parametrize("name", ["metrics.json", "predictions.json", "report.html", "figures"])
def test_nothing_is_overwritten(name, leaves, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        mmplant.test("any-model", leaves, out=tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "mine")]


def test_a_run_scores_as_in_training_and_each_test_gets_a_folder(detector, tmp_path):
    run = shutil.copytree(detector.folder, tmp_path / "run", ignore=shutil.ignore_patterns("test*"))
    options = dict(report=False, runtime="torch", device="cpu")
    val, test, both = (
        mmplant.test(run, split=x, **options) for x in ("val", None, ["val", "test"])
    )
    assert val["mAP50_95"] == pytest.approx(detector.metrics["mAP50_95"], abs=0.01)
    for name, row in both["per_class"].items():
        assert row["hits"] == val["per_class"][name]["hits"] + test["per_class"][name]["hits"]
    assert sorted(folder.name for folder in run.glob("test*")) == ["test", "test-2", "test-3"]
    assert json.loads((run / "metrics.json").read_text()) == detector.metrics
    assert not list(run.glob("test*/report.html"))


def test_robustness_keeps_boxes_in_place_and_falls_in_the_dark(detector, tmp_path, capsys):
    command = ["test", str(detector.folder), "--robustness", "--runtime", "torch"]
    assert cli.main([*command, "--out", str(tmp_path)]) == 0
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    faults = metrics["robustness"]
    assert faults["motion blur"][0]["mAP50"] == pytest.approx(metrics["mAP50"], abs=0.15)
    assert faults["under-exposure"][-1]["mAP50"] < metrics["mAP50"] - 0.15
    assert "JPEG compression" in capsys.readouterr().out
    assert (tmp_path / "figures/robustness.pdf").exists()
