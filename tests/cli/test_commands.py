import json

import pytest

from mmplant import synthetic
from mmplant.cli import main


def test_models_json(capsys):
    assert main(["models", "--json"]) == 0
    listed = {entry["name"]: entry for entry in json.loads(capsys.readouterr().out)}
    assert (listed["pld-yolo-l"]["task"], listed["imnm"]["task"]) == ("detection", "classification")
    assert listed["tdd-yolo-n"]["config"].endswith("tdd-yolo-n.py")


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("train yolo11-n --data absent", "absent"),
        ("train absent.py --data .", "absent.py"),
        ("train yolo11-n --data . --cfg-options oops", "--cfg-options"),
        ("test absent --data .", "absent"),
        ("predict . photo.jpg --out out", "best.pth"),
    ],
)
def test_a_mistake_ends_in_one_line(command, named, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert named in line
    assert not list(tmp_path.iterdir())


def test_demo_runs_to_its_pictures(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(synthetic.SPLITS, "train", 16)
    monkeypatch.setitem(synthetic.SPLITS, "val", 2)
    monkeypatch.setitem(synthetic.SPLITS, "test", 2)
    monkeypatch.setattr("mmplant.cli.demo.EPOCHS", 2)
    assert main(["demo", "--work-dir", str(tmp_path)]) == 0
    assert "synthetic" in capsys.readouterr().out
    assert len(list(tmp_path.glob("predictions/*/*.jpg"))) == 2
    assert json.loads((tmp_path / "test/metrics.json").read_text())["split"] == "test"


@pytest.mark.parametrize("name", ["faster-rcnn-r50", "retinanet-r50"])
def test_baselines_train_and_test(name, leaves, tmp_path):
    slim = ["model.backbone.depth=18", "model.neck.in_channels=[64,128,256,512]"]
    if "rcnn" in name:
        slim += ["model.train_cfg.rcnn.sampler.num=16", "model.test_cfg.rpn.max_per_img=50"]
    options = ["--epochs=1", "--img-size=64", "--weights=none", "--cfg-options", *slim]
    assert main(["train", name, "--data", str(leaves), "--work-dir", str(tmp_path), *options]) == 0
    assert main(["test", str(tmp_path)]) == 0
    photos = json.loads((tmp_path / "test/predictions.json").read_text())
    assert 100 < max(len(photo["detections"]) for photo in photos) <= 300
