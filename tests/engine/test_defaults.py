import logging
import shutil
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from mmengine import Config

import mmplant
from mmplant import InputError
from mmplant.data.dataset import Photo
from mmplant.engine import defaults
from mmplant.engine.config import load_config
from mmplant.engine.models import read_model
from mmplant.engine.training import _starting_config, apply_options, train
from mmplant.explain.heat import Explainer
from mmplant.models.backbones.timm_backbone import TimmBackbone
from mmplant.studies.definition import Study
from mmplant.studies.plan import make_jobs


def photo(side, *boxes, height=None):
    corners = np.float32([[0, 0, box, box] for box in boxes]).reshape(-1, 4)
    return Photo(Path(), side, height or side, corners, np.zeros(len(boxes), int))


@pytest.fixture
def hub(monkeypatch):
    """Stands in for Hugging Face with seeded weights, and lists what was fetched."""
    fetched, create = [], timm.create_model

    def create_model(name, pretrained, **options):
        fetched.extend([name] * pretrained)
        return create(name, **options)

    monkeypatch.setattr(timm, "create_model", create_model)
    monkeypatch.setattr("mmplant.engine.training.require_reachable", str)
    return fetched


@pytest.mark.parametrize(
    ("photos", "size"),
    [
        ([photo(4000, 800)], 320),  # whole leaves
        ([photo(4000, 44, height=3000), photo(4000)], 640),
        ([photo(2000, 22, 22, 500, 900), photo(1000, 11)], 640),  # the small ones decide
        ([photo(4000, 2, *[400] * 9)], 320),  # but not one stray click
        ([photo(416, 3)], 416),  # scaling up adds no detail
        ([photo(100, 3)], 320),
        ([photo(8000, 10)], 1024),
        ([photo(640)], 320),
    ],
)
def test_the_size_follows_the_small_lesions(photos, size):
    chosen, reason = defaults.choose_img_size(photos)
    assert chosen == size
    assert ("--tile" in reason) == (size == 1024)


@settings(deadline=None, derandomize=True)
@given(st.integers(1, 10**6), st.sampled_from(list(defaults.MODELS)), st.booleans())
def test_a_larger_set_gets_fewer_epochs_and_more_steps(count, task, scratch):
    small, large = (defaults.choose_epochs(task, n, scratch) for n in (count, 2 * count))
    assert defaults.LEAST_EPOCHS <= large <= small <= min(2 * large, defaults.MOST_EPOCHS)


def test_with_no_config_it_chooses_says_so_and_resumes(leaves, hub, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(defaults, "MOST_EPOCHS", 2)
    monkeypatch.setattr(defaults, "LEAST_SIZE", 96)
    monkeypatch.setattr(logging.getLogger("mmplant"), "propagate", True)
    with caplog.at_level(logging.INFO, "mmplant"):
        run = mmplant.train(data=leaves, device="cpu", report=False)
    cfg = Config.fromfile(run.folder / "config.py")
    assert (run.name, len(hub)) == ("default-detector", 1)
    assert read_model(run.folder)[0].img_size == cfg.img_size < 192
    assert f"Chose --img-size {cfg.img_size}: a quarter" in caplog.text
    assert "Chose --epochs 2, for 32 training photos." in caplog.text

    last = torch.load(run.folder / "last.pth", weights_only=True)
    rates = [group["initial_lr"] for group in last["optimizer"]["param_groups"]]
    assert rates[:4] == pytest.approx([0.003, 0.003, 0.0006, 0.0006])
    assert (last["state_dict"]["backbone.timm.bn1.running_var"] == 1).all()

    assert train(resume=True, device="cpu") == train(data=leaves, resume=True, device="cpu") == run
    assert len(mmplant.load(run, "cpu").predict(leaves / "test/images")) == 5
    assert Explainer(run, "cpu").default_layer("gradcam") == "bbox_head.cls.*.0"
    assert len(hub) == 1

    for data, size in ((leaves, cfg.img_size), (tmp_path / "other photos", "auto")):
        later = _starting_config(None, data, run, {"train_cfg.max_epochs": 7})[0]
        assert (later.img_size, later.train_cfg.max_epochs) == (size, 7)
        assert later.train_cfg.val_interval == "auto"


def test_options_win_over_the_choices(leaves, tmp_path):
    options = dict(img_size=64, cfg_options={"train_cfg.max_epochs": 1}, weights="none")
    run = train(data=leaves, work_dir=tmp_path, device="cpu", **options)
    cfg = Config.fromfile(run.folder / "config.py")
    assert (cfg.img_size, cfg.train_cfg.max_epochs, cfg.model.backbone.frozen_stages) == (64, 1, -1)
    assert "backbone_lr_mult" not in cfg.optim_wrapper


def test_offline_it_names_the_way_out(leaves, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    options = dict(data=leaves, work_dir=tmp_path / "run", epochs=1, img_size=64, device="cpu")
    with pytest.raises(InputError, match=r"timm/mobilenetv4.*--weights none"):
        train(**options)
    assert not (tmp_path / "run").exists()
    assert train(**options, weights="none").name == "default-detector"


def test_the_model_follows_the_task_or_the_weights(leaves, detector, tmp_path):
    for name in ("rust/a.jpg", "healthy/b.jpg"):
        (tmp_path / "folders" / name).parent.mkdir(parents=True)
        shutil.copy(next((leaves / "val/images").iterdir()), tmp_path / "folders" / name)
    assert defaults.default_config(tmp_path / "folders", None) == "default-classifier"
    assert defaults.default_config(leaves, None) == "default-detector"

    checkpoint = torch.load(detector.folder / "best.pth", weights_only=True)
    checkpoint["meta"]["mmplant"]["name"] = "tdd-yolo-n"
    torch.save(checkpoint, ours := tmp_path / "ours.pth")
    torch.save(checkpoint["state_dict"], foreign := tmp_path / "foreign.pt")
    assert defaults.default_config(leaves, ours) == "tdd-yolo-n"
    assert defaults.default_config(leaves, foreign) == "yolo11-n"


def test_a_backbone_that_is_not_pretrained_is_not_frozen(leaves):
    apply_options(cfg := load_config("default-detector", {"model.backbone.pretrained": 0}), leaves)
    assert cfg.model.backbone.frozen_stages == -1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(weights="typo.pth"), "typo.pth does not exist"),
        (dict(cfg_options={"img_size": "Auto"}), "--img-size is Auto"),
        (
            dict(cfg_options={"param_scheduler": [dict(type="StepLR", step_size=3)]}),
            "counts epochs",
        ),
    ],
)
def test_mistakes_are_named(options, message, leaves, tmp_path):
    with pytest.raises(InputError, match=message):
        train(data=leaves, work_dir=tmp_path, **options)


def test_a_study_shows_what_will_be_chosen(leaves, tmp_path):
    study = Study(tmp_path / "study.py", [dict(config="default-detector", epochs=4)], seeds=[0])
    (job,) = make_jobs(study, {"leaves": leaves}, tmp_path)
    assert (job.variant.img_size, job.variant.epochs) == (320, 4)


def test_weights_that_leave_a_frozen_layer_random_are_refused(leaves, detector, tmp_path):
    with pytest.raises(InputError, match=r"backbone\.timm.*would stay random"):
        train("default-detector", leaves, work_dir=tmp_path, weights=detector, device="cpu")


@pytest.mark.parametrize("name", ["mobilenetv4_conv_small", "resnet18", "convnext_atto"])
def test_frozen_stages_end_at_their_map(name):
    backbone = TimmBackbone(name, features_only=True, levels=4, frozen_stages=0).train()
    maps = backbone(torch.rand(2, 3, 64, 64))
    assert [x.shape[1] for x in maps] == backbone.out_channels
    assert [x.shape[2] for x in maps] == [16, 8, 4, 2]
    assert [x.requires_grad for x in maps] == [name != "convnext_atto", True, True, True]
    assert not next(backbone.parameters()).requires_grad
