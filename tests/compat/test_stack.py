"""The faults of the OpenMMLab stack that compat mends."""

import os
from importlib.metadata import version

import numpy as np
import pytest
import torch
from mmengine import Config
from mmengine.logging import MessageHub
from mmengine.runner import runner
from mmengine.runner.checkpoint import CheckpointLoader
from torchvision import ops

from mmplant import InputError
from mmplant.compat.bfloat16 import mend_strided_convolutions
from mmplant.compat.devices import pick_device
from mmplant.compat.unpickle import Inert

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


@pytest.fixture
def mmcv_ops():
    import mmcv._ext
    import mmcv.ops

    if not mmcv._ext.__file__.endswith(".py"):
        pytest.skip("the compiled operators are in use")
    return mmcv.ops


def same_value_and_gradients(ours, reference, *inputs):
    results = []
    for function in (ours, reference):
        copies = [x.clone().requires_grad_() for x in inputs]
        output = function(*copies)
        results.append([output, *torch.autograd.grad(output.square().sum(), copies)])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_import_needs_no_torch(python):
    script = "import sys, mmplant, mmplant.cli; print({'torch', 'mmengine'} & set(sys.modules))"
    assert python("-c", script).strip() == "set()"


def test_both_libraries_import_beside_transformers_5(python, tmp_path):
    (tmp_path / "transformers-5.0.0.dist-info").mkdir()
    (tmp_path / "transformers-5.0.0.dist-info/METADATA").write_text(
        "Name: transformers\nVersion: 5.0.0"
    )
    script = (
        "import mmplant, mmdet.models, mmpretrain.models.multimodal as m; print(m.WITH_MULTIMODAL)"
    )
    assert python("-c", script, cwd=tmp_path).strip() == "False"


@pytest.mark.parametrize("device", DEVICES)
def test_nms_and_roi_align(mmcv_ops, device):
    boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]], device=device)
    assert mmcv_ops.nms(boxes, boxes.new_tensor([0.5, 0.9, 0.1]), 0.5)[1].tolist() == [1, 2]
    rois = torch.cat([boxes.new_zeros(3, 1), boxes], 1)
    same_value_and_gradients(
        lambda x: mmcv_ops.RoIAlign((2, 3), 0.25)(x, rois),
        lambda x: ops.roi_align(x, rois, (2, 3), 0.25, aligned=True),
        torch.randn(1, 2, 8, 9, device=device),
    )


@pytest.mark.parametrize("device", DEVICES)
def test_focal_loss(mmcv_ops, device):
    labels = torch.tensor([0, 2, 1], device=device)  # 2 is the background
    one_hot = torch.eye(3, device=device)[labels, :2]
    same_value_and_gradients(
        lambda x: mmcv_ops.sigmoid_focal_loss(x, labels, 2.0, 0.25, None, "none"),
        lambda x: ops.sigmoid_focal_loss(x, one_hot),
        torch.randn(3, 2, device=device),
    )


@pytest.mark.parametrize("device", DEVICES)
def test_deformable_attention(mmcv_ops, device):
    from mmcv.ops import multi_scale_deform_attn as module

    shapes = torch.tensor([[3, 4]], device=device)
    function = module.MultiScaleDeformableAttnFunction.apply
    same_value_and_gradients(
        lambda value, *rest: function(value, shapes, shapes.new_zeros(1), *rest, 64),
        lambda value, *rest: module.multi_scale_deformable_attn_pytorch(value, shapes, *rest),
        *(
            torch.rand(s, device=device)
            for s in [(1, 12, 2, 4), (1, 5, 2, 1, 3, 2), (1, 5, 2, 1, 3)]
        ),
    )


def test_other_operators_say_what_to_install(mmcv_ops):
    with pytest.raises(InputError, match=r"softnms.*mim install"):
        mmcv_ops.soft_nms(torch.rand(2, 4), torch.rand(2))


def test_configs_inherit_across_packages(tmp_path):
    assert 77 <= int(version("setuptools").split(".")[0]) < 81
    (tmp_path / "mine.py").write_text("_base_ = 'mmplant::mmdet_baselines/retinanet-r50.py'")
    cfg = Config.fromfile(tmp_path / "mine.py")
    assert (cfg.model.type, cfg.val_evaluator.type) == ("RetinaNet", "mmplant.DetectionMetric")


def test_mmengine_checkpoints_load_with_weights_only(tmp_path):
    hub, restored = MessageHub.get_instance("saved"), MessageHub.get_instance("restored")
    hub.update_scalar("train/loss", 0.25)
    hub.update_info("best", np.float64(0.5))
    checkpoint = dict(message_hub=hub.state_dict(), meta=dict(palette=np.arange(3)))
    runner.save_checkpoint(checkpoint, str(tmp_path / "epoch.pth"))
    restored.load_state_dict(torch.load(tmp_path / "epoch.pth", weights_only=True)["message_hub"])
    restored.update_scalar("train/loss", 0.75)
    assert (restored.get_scalar("train/loss").mean(), restored.get_info("best")) == (0.5, 0.5)


def test_pickled_code_never_runs(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    hub = MessageHub.get_instance("old")
    hub.update_scalar("train/loss", 1)
    weights = torch.arange(6.0).view(2, 3).T
    stored = dict(state_dict=dict(w=weights), extra=MakesFolder(), message_hub=hub.state_dict())
    torch.save(stored, tmp_path / "old.pth")
    checkpoint = CheckpointLoader.load_checkpoint(str(tmp_path / "old.pth"))
    assert torch.equal(checkpoint["state_dict"]["w"], weights)
    assert isinstance(checkpoint["extra"], Inert)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("content", [b"", b"not a checkpoint", b"PK\x03\x04cut short"])
def test_damaged_checkpoint_is_named(tmp_path, content):
    (tmp_path / "bad.pth").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.pth is damaged"):
        CheckpointLoader.load_checkpoint(str(tmp_path / "bad.pth"))


def test_unreachable_weights_name_the_offline_choice(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match="--weights none"):
        CheckpointLoader.load_checkpoint("hf://timm/resnet50.tv_in1k")


@pytest.mark.parametrize("name", ["gpu", "cuda:99"])
def test_unknown_device(name):
    with pytest.raises(InputError, match=f"--device {name}"):
        pick_device(name)


def test_bfloat16_gradient_of_a_strided_convolution_on_one_cell():
    conv, x = torch.nn.Conv2d(256, 256, 3, 2, 1), torch.randn(16, 256, 1, 1)
    expected = torch.autograd.grad(conv(x).sum(), conv.weight)
    mend_strided_convolutions(conv)
    for _ in range(5):
        with torch.autocast("cpu", torch.bfloat16):
            found = torch.autograd.grad(conv(x).float().sum(), conv.weight)
        torch.testing.assert_close(found, expected, atol=0.1, rtol=0.02)
