import numpy as np
import pytest
import torch
from mmengine import DefaultScope
from mmengine.registry import MODELS
from torch.testing import assert_close

from mmplant.engine.catalogue import catalogue
from mmplant.engine.config import load_config
from mmplant.errors import InputError
from mmplant.models.backbones.timm_backbone import TimmBackbone
from mmplant.models.samples import PackedSamples

NAMES = [entry.name for entry in catalogue() if entry.task == "classification"]


def batch(size=64):
    torch.manual_seed(0)
    labels = [np.array([label]) for label in range(3)]
    return torch.randn(3, 3, size, size), PackedSamples(None, labels, [{}, {}, {}])


@pytest.mark.parametrize("name", NAMES)
def test_every_classifier_trains_each_parameter_and_predicts_each_photo_on_its_own(build, name):
    model = build(name)
    inputs, samples = batch(75 if name == "inception-v4" else 65)
    sum(model(inputs, samples, mode="loss").values()).backward()
    assert [key for key, p in model.named_parameters() if p.grad is None] == []

    with torch.no_grad():
        logits = model.eval()(inputs, mode="tensor")
        assert logits.shape == (3, 3)
        assert model.extract_feat(inputs[:1])[-1].shape == (1, model.head.fc.in_features)
        (alone,) = model(inputs[1:2], mode="predict")
    assert_close(alone.pred_score, logits.softmax(1)[1], atol=1e-4, rtol=0)


def test_imnm_has_the_papers_shapes(build):
    model, photo = build("imnm", classes=5).to("meta"), torch.zeros(2, 3, 256, 256, device="meta")
    shapes = {name: part(photo)[-1].shape[1:] for name, part in model.backbone.branches.items()}
    assert shapes == {"resnet": (256, 32, 32), "dynamic": (256, 16, 16)}
    assert model.neck.layers(model.backbone(photo)[-1]).shape[1:] == (256, 16, 16)
    assert sum(p.numel() for p in model.parameters()) == pytest.approx(2.4e6, rel=0.02)


@pytest.mark.filterwarnings("ignore")
def test_a_traced_imnm_takes_any_batch_size(build):
    model, (inputs, samples) = build("imnm"), batch()
    model(inputs, samples, mode="loss")
    traced = torch.jit.trace(model.eval(), inputs[:1], check_trace=False)
    assert_close(traced(inputs), model(inputs))


def test_our_parts_work_in_mmpretrains_classifier_with_mixup():
    from mmpretrain.structures import DataSample

    cfg = load_config("imnm").model
    cfg.update(type="ImageClassifier", train_cfg=dict(augments=dict(type="Mixup", alpha=1.0)))
    cfg.data_preprocessor = dict(num_classes=5)
    with DefaultScope.overwrite_default_scope("mmpretrain"):
        model = MODELS.build(cfg)
    data = dict(inputs=batch()[0], data_samples=[DataSample().set_gt_label(i) for i in range(3)])
    losses = model(**model.data_preprocessor(data, True), mode="loss")
    assert sum(losses.values()).isfinite()
    assert model.head.prototypes.any(1).tolist() == [True, True, True, False, False]
    predicted = model.eval().test_step(data)
    assert [(type(s), s.pred_score.shape) for s in predicted] == [(DataSample, (5,))] * 3


def test_weights_that_cannot_be_fetched_give_a_remedy(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"timm/mobilenetv3.*--weights none"):
        MODELS.build(load_config("imnm-pretrained").model)


def test_an_unknown_timm_name_is_refused():
    with pytest.raises(InputError, match="timm has no model"):
        TimmBackbone("resnet19")


def test_photos_too_small_for_a_backbone_are_refused():
    with pytest.raises(InputError, match="--img-size of at least 75"):
        TimmBackbone("test_resnet", min_size=75)(batch()[0])
