"""The wheel, and OpenMMLab's own tools."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
import torch
import yaml

from mmplant.cli import main

ROOT = Path(__file__).parents[1]
PLAIN_CONFIG = """
_base_ = ['mmdet::_base_/models/retinanet_r50_fpn.py', 'mmdet::_base_/default_runtime.py']
custom_imports = dict(imports=['mmplant'])
model = dict(
    backbone=dict(depth=18, base_channels=8, stem_channels=8, frozen_stages=-1, init_cfg=None),
    neck=dict(
        _delete_=True, type='mmplant.PANNeck', in_channels=[16, 32, 64], channels=[16] * 4,
        down=[16, 16], block=dict(type='mmplant.MSFF'), attention=dict(type='mmplant.CSAF'),
    ),
    bbox_head=dict(
        num_classes=3, in_channels=16, feat_channels=16, anchor_generator=dict(strides=[8, 16, 32])
    ),
)
"""


@pytest.fixture(scope="module")
def site(python, tmp_path_factory):
    """The wheel, unpacked as pip would install it."""
    folder = tmp_path_factory.mktemp("wheel")
    litter = shutil.ignore_patterns(".*", "build", "tests", "docs", "work_dirs", "*.egg-info")
    shutil.copytree(ROOT, folder / "source", ignore=litter)
    script = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    python("-c", script, cwd=folder / "source")
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


@pytest.fixture
def mim(python, site, tmp_path):
    return lambda *args: python("-m", "mim", *args, cwd=tmp_path, env={"PYTHONPATH": str(site)})


@pytest.fixture
def own_data(leaves, tmp_path):
    """The dataset settings of a plain MMDetection config."""
    assert (
        main(["data", "convert", str(leaves), "--to", "coco", "--out", str(tmp_path / "coco")]) == 0
    )
    annotations = next(
        f for f in (tmp_path / "coco").rglob("*.json") if "val" in str(f.relative_to(tmp_path))
    )
    content = json.loads(annotations.read_text())
    photo = content["images"][0]["file_name"]
    folder = next(
        f for f in [annotations.parent, *(tmp_path / "coco").rglob("*")] if (f / photo).exists()
    )
    steps = ["LoadImageFromFile", "LoadAnnotations", "Resize", "PackDetInputs"]
    pipeline = [dict(type=step) for step in steps]
    pipeline[2].update(scale=(64, 64), keep_ratio=True)
    classes = [category["name"] for category in content["categories"]]
    dataset = dict(type="CocoDataset", ann_file=str(annotations), data_prefix=dict(img=str(folder)))
    return dict(dataset, metainfo=dict(classes=classes), pipeline=pipeline)


def test_wheel_carries_every_file_of_the_package(site):
    sources = {f.relative_to(ROOT) for f in (ROOT / "mmplant").rglob("*.*") if f.suffix != ".pyc"}
    assert [file for file in sources if not (site / file).exists()] == []
    index = yaml.safe_load((site / "mmplant/.mim/model-index.yml").read_text())["Import"]
    assert sorted(index) == sorted(
        f.relative_to(ROOT).as_posix() for f in ROOT.glob("configs/*/metafile.yml")
    )


@pytest.mark.parametrize("tool", ["train", "test"])
def test_help_needs_no_torch(tool, site, python):
    script = f"""
import runpy, sys
sys.modules['torch'] = sys.modules['mmengine'] = None
sys.argv[1:] = ['-h']
runpy.run_path({str(site / f"mmplant/.mim/tools/{tool}.py")!r}, run_name='__main__')
"""
    assert "--data" in python("-c", script)


def test_mim_trains_and_tests_a_short_name(mim, leaves, tmp_path):
    mim("train", "mmplant", "tdd-yolo-n", "--data", leaves, "--epochs=1", "--img-size=64")
    checkpoint = "work_dirs/tdd-yolo-n/best.pth"
    said = mim("test", "mmplant", "tdd-yolo-n", "--checkpoint", checkpoint, "--data", leaves)
    assert "Scores on the test split (5 photos)" in said
    assert json.loads((tmp_path / "work_dirs/tdd-yolo-n/test/metrics.json").read_text())[
        "per_class"
    ]


def test_plain_mmdetection_config_with_our_modules(mim, own_data, leaves, tmp_path, monkeypatch):
    loader = dict(batch_size=4, dataset=own_data, sampler=dict(type="DefaultSampler"))
    (tmp_path / "plain.py").write_text(
        f"""{PLAIN_CONFIG}
train_dataloader = test_dataloader = {loader}
test_evaluator = dict(type='mmplant.DetectionMetric')
train_cfg, test_cfg = dict(by_epoch=True, max_epochs=1), dict()
optim_wrapper = dict(optimizer=dict(type='SGD', lr=1e-4))
param_scheduler = [dict(type='MultiStepLR', end=2, milestones=[1])]
"""
    )
    mim("train", "mmdet", "plain.py", "--work-dir", "run")
    mim(
        "train",
        "mmdet",
        "plain.py",
        "--work-dir",
        "run",
        "--resume",
        "--cfg-options",
        "train_cfg.max_epochs=2",
    )
    assert torch.load(tmp_path / "run/epoch_2.pth", weights_only=True)["meta"]["iter"] == 4
    mim("test", "mmplant", "plain.py", "--checkpoint", "run/epoch_2.pth", "--out", "scores")
    assert "mAP50" in json.loads((tmp_path / "scores/metrics.json").read_text())

    monkeypatch.chdir(tmp_path)
    assert main(["train", "plain.py", "--data", str(leaves), "--img-size=64", "--device=cpu"]) == 0
    assert (
        main(["predict", "work_dirs/plain", str(leaves / "test"), "--out=found", "--conf=0.001"])
        == 0
    )
    assert json.loads((tmp_path / "found/predictions.json").read_text())[0]["detections"]


def test_our_config_with_its_own_dataset_settings(own_data, tmp_path):
    from mmplant.engine.training import train

    loader = dict(batch_size=4, dataset=own_data | {"_delete_": True})
    (tmp_path / "mine.py").write_text(
        "_base_ = 'mmplant::yolo11/yolo11-n.py'\n"
        "model = dict(bbox_head=dict(num_classes=3))\n"
        f"train_dataloader = val_dataloader = {loader}\n"
    )
    run = train(tmp_path / "mine.py", work_dir=tmp_path / "run", epochs=1, device="cpu")
    assert list(run.metrics["per_class"]) == own_data["metainfo"]["classes"]
