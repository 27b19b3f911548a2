import pytest
import torch
from mmengine import Config

from mmplant import InputError
from mmplant.engine import config
from mmplant.engine.card import ModelCard
from mmplant.engine.models import read_model
from mmplant.engine.optim import WarmupDecayLR
from mmplant.engine.weights import fill


def test_epochs_rescale_an_openmmlab_schedule():
    cfg = Config(
        dict(
            train_cfg=dict(max_epochs=12),
            param_scheduler=[
                dict(type="LinearLR", by_epoch=False, begin=0, end=500),
                dict(type="MultiStepLR", begin=0, end=12, milestones=[8, 11]),
            ],
        )
    )
    config.set_epochs(cfg, 36)
    warmup, steps = cfg.param_scheduler
    assert (warmup.end, steps.end, steps.milestones) == (1500, 36, [24, 33])


def test_rate_rises_then_falls():
    optimiser = torch.optim.SGD([torch.zeros(1)], lr=1)
    schedule, rates = WarmupDecayLR(optimiser, end=6, warmup=1 / 3, final=0.2), []
    for _ in range(6):
        rates.append(optimiser.param_groups[0]["lr"])
        optimiser.step()
        schedule.step()
    assert rates == pytest.approx([0.5, 1, 0.8, 0.6, 0.4, 0.2])


def test_a_start_from_scratch_thaws_the_backbone():
    cfg = config.load_config("faster-rcnn-r50")
    assert cfg.model.backbone.init_cfg.checkpoint == "hf://timm/resnet50.tv_in1k"
    config.set_weights(cfg, "none")
    backbone = cfg.model.backbone
    assert (backbone.init_cfg, backbone.frozen_stages, backbone.norm_eval) == (None, -1, False)


def test_classes_reach_every_stage_of_a_cascade():
    cfg = config.load_config("cascade-rcnn-r50")
    config.set_num_classes(cfg, 7)
    assert [head.num_classes for head in cfg.model.roi_head.bbox_head] == [7, 7, 7]


def test_weights_follow_class_names(detector, build):
    card, theirs = read_model(detector.folder)
    model = build("yolo11-n", 4)
    before = model.bbox_head.cls.p3[2].bias.clone()
    report = fill(model, str(detector.folder), [card.classes[2], "new", *card.classes[:2]])
    bias = theirs["bbox_head.cls.p3.2.bias"]
    assert report.left == []
    assert model.bbox_head.cls.p3[2].bias.tolist() == [bias[2], before[1], bias[0], bias[1]]

    report = fill(build("yolo11-n", 3), str(detector.folder), ["x", "y", "z"])
    assert report.left == [f"bbox_head.cls.p{level}.2" for level in (3, 4, 5)]


def test_weights_that_fit_nowhere_are_refused(detector):
    with pytest.raises(InputError, match="No layer"):
        fill(torch.nn.Linear(2, 2), str(detector.folder))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(format_version=99), "newer mmplant"),
        (dict(model=dict(type="mmplant.YOLODetector", neck=dict(type="os.getcwd"))), "os.getcwd"),
    ],
)
def test_cards_that_are_refused(change, message, tmp_path):
    stored = ModelCard("name", "detection", ["a"], 64, {}, "mmdet").to_dict()
    with pytest.raises(InputError, match=message):
        ModelCard.from_dict(stored | change, tmp_path)
