"""Every config that ships."""

from importlib.util import find_spec

import numpy as np
import pytest
import torch
import yaml

from mmplant.datasets.batches import collate
from mmplant.engine.catalogue import catalogue
from mmplant.paths import CONFIGS, RESOURCES

# Ultralytics 8.4 with 80 classes. Theirs count the 16 fixed weights that decode a box side.
REFERENCE = {
    "yolo11-n": 2_624_080,
    "yolo11-s": 9_458_752,
    "yolo11-m": 20_114_688,
    "yolo11-l": 25_372_160,
    "yolo11-x": 56_966_176,
    "yolov5-n": 2_654_816,
    "yolov5-l": 53_225_024,
    "yolov6-n": 4_500_080,
    "yolov8-n": 3_157_200,
    "yolov8-l": 43_691_520,
    "yolov9-t": 2_128_720,
    "yolov9-c": 25_590_912,
    "yolov10-n": 2_775_520,
    "yolov10-l": 25_888_688,
    "yolov12-n": 2_602_288,
    "yolov12-l": 26_450_784,
}
# The papers' millions, with six classes.
PAPERS = {
    "pld-yolo-l": 26.72,
    "yolo11-l-p2": 26.22,
    "yolo11-n": 2.59,
    "yolo11-n-msff": 2.17,
    "yolo11-n-csaf": 2.68,
    "yolo11-n-cafe": 2.90,
    "yolo11-n-cafe-csaf": 3.00,
    "tdd-yolo-n": 2.59,
}


def batch(task):
    """Two photos that are not square."""
    shape = (64, 96) if task == "detection" else (96, 128)
    rng = np.random.default_rng(0)
    about = dict(img_id=0, img_path="", ori_shape=shape, img_shape=shape, scale_factor=(1.0, 1.0))
    samples = [dict(about, img=rng.integers(256, size=(*shape, 3), dtype=np.uint8)) for _ in "ab"]
    for label, sample in enumerate(samples):
        sample["gt_bboxes_labels"] = np.array([label])
        if task == "detection":
            sample["gt_bboxes"] = np.float32([[8, 6, 50, 42]]) + 20 * label
    return collate(samples)


@torch.no_grad()
def predict(model, task):
    samples = model.test_step(batch(task))
    if task == "classification":
        return [sample.pred_score for sample in samples]
    found = [sample.pred_instances for sample in samples]
    return [torch.column_stack([x.bboxes, x.scores, x.labels]) for x in found]


@pytest.mark.parametrize("entry", catalogue(), ids=lambda entry: entry.name)
def test_it_trains_and_predicts(entry, build):
    if "rtdetr" in entry.name and not find_spec("transformers"):
        pytest.skip("needs the rtdetr extra")
    torch.manual_seed(0)
    model = build(entry.name).train()
    losses = model(**model.data_preprocessor(batch(entry.task), True), mode="loss")
    model.parse_losses(losses)[0].backward()
    learned = {name: p for name, p in model.named_parameters() if p.requires_grad}
    assert [name for name, p in learned.items() if p.grad is None] == []
    norms = torch.stack([p.grad.norm() for p in learned.values()])
    assert norms.isfinite().all()
    assert norms[0] > 0
    torch.optim.SGD(learned.values(), 1e-3 / norms.norm().item()).step()

    first, second = (predict(model.eval(), entry.task) for _ in range(2))
    assert len(first) == 2
    assert all(len(x) and x.isfinite().all() for x in first)
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    if entry.task == "detection":
        boxes = torch.cat(first)[:, :4]
        assert ((boxes >= 0) & (boxes <= torch.tensor([96, 64, 96, 64]))).all()


def count(build, name, classes):
    with torch.device("meta"):
        return sum(p.numel() for p in build(name, classes).parameters())


@pytest.mark.parametrize("name", REFERENCE)
def test_parameters_equal_the_references(name, build):
    assert count(build, name, 80) == REFERENCE[name] - 16


@pytest.mark.parametrize("name", PAPERS)
def test_parameters_are_near_the_papers(name, build):
    assert count(build, name, 6) / 1e6 == pytest.approx(PAPERS[name], rel=0.03)


def test_metafiles_list_every_config_once():
    entries = catalogue()
    assert sorted(entry.config for entry in entries) == sorted(CONFIGS.glob("[!_]*/*.py"))
    assert sorted(entry.name for entry in entries) == sorted({e.config.stem for e in entries})
    index = yaml.safe_load((RESOURCES / "model-index.yml").read_bytes())["Import"]
    assert sorted(RESOURCES / file for file in index) == sorted(CONFIGS.glob("*/metafile.yml"))
    for file in index:
        metafile = yaml.safe_load((RESOURCES / file).read_bytes())
        readmes = {part["Name"]: part["README"] for part in metafile["Collections"]}
        assert {model["In Collection"] for model in metafile["Models"]} == readmes.keys()
        assert all((RESOURCES / readme).is_file() for readme in readmes.values())
