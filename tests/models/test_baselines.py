"""What the reference's outputs cannot show about the baselines."""

import numpy as np
import pytest
import torch

from mmplant.engine.card import ModelCard
from mmplant.models.samples import PackedSamples


def one_box():
    return PackedSamples([np.float32([[8, 16, 56, 48]])], [np.array([1])], [{}])


def test_yolov10s_own_head_learns_one_anchor_and_leaves_the_network_to_its_twin(build):
    head = build("yolov10-n").bbox_head.train()
    levels = [torch.rand(1, 64 << i, 8 >> i, 8 >> i, requires_grad=True) for i in range(3)]
    cls_maps, box_maps = head(levels)
    for maps in box_maps:
        maps.retain_grad()
    sum(head.loss_by_feat(cls_maps, box_maps, one_box()).values()).backward(retain_graph=True)
    learning = [int(maps.grad.any(1).sum()) for maps in box_maps]
    assert (sum(learning[:3]), sum(learning[3:])) == (1, 10)
    assert torch.autograd.grad(cls_maps[0].sum(), levels, allow_unused=True) == (None,) * 3


@torch.no_grad()
def test_rtdetr_learns_and_gives_boxes_as_shares_of_one_square(build):
    pytest.importorskip("transformers")
    model = build("rtdetr-r50", model=dict(bbox_head=dict(decoder_layers=1)))
    taught = []

    def answer_as_taught(module, args, kwargs, outputs):
        taught.extend(kwargs.get("labels", []))
        outputs.pred_boxes = taught[0]["boxes"][None]

    model.bbox_head.detr.register_forward_hook(answer_as_taught, with_kwargs=True)
    wide = torch.rand(1, 3, 64, 160)
    model.train()(wide, one_box(), mode="loss")
    torch.testing.assert_close(taught[0]["boxes"], torch.tensor([[32.0, 32, 48, 32]]) / 160)
    boxes, _ = model.eval().decode(wide)
    torch.testing.assert_close(boxes, torch.tensor([[[8.0, 16, 56, 48]]]))

    empty = PackedSamples([np.zeros((0, 4), np.float32)], [np.zeros(0, int)], [{}])
    losses = model.train()(wide, empty, mode="loss")
    assert (losses["loss_bbox"], losses["loss_vfl"] > 0) == (0, True)


@torch.no_grad()
def test_their_layers_export_for_any_input_size(build):
    onnxruntime = pytest.importorskip("onnxruntime")
    from mmplant.export.graph import to_onnx

    def layers(*names):
        return [dict(type=f"mmplant.{name}") for name in names]

    stages = dict(
        p2=dict(block=dict(type="mmplant.ConvStack")),
        p3=dict(block=dict(type="mmplant.GELAN")),
        p4=dict(block=dict(type="mmplant.RELAN", depth=1, areas=4, residual=True)),
    )
    mixed = dict(
        backbone=dict(stem_kernel=6, stages=stages, tail=layers("CBAM", "LSK", "ECA")),
        neck=dict(
            reduce=[256, 128],
            upsample=layers("LearnedUpsample")[0],
            downsample=layers("AConv", "ADown"),
        ),
    )
    torch.manual_seed(0)
    model = build("yolov10-n", model=mixed)
    for layer in model.modules():
        layer.momentum = 1.0  # batch norm takes real statistics, so that no signal dies out
    model.train()(torch.rand(4, 3, 160, 96))
    card = ModelCard("mixed", "detection", list("abc"), 160, dict(type="YOLODetector"), "mmengine")
    session = onnxruntime.InferenceSession(to_onnx(card, model.eval()).SerializeToString())
    pixels = torch.randint(256, (1, 160, 96, 3), dtype=torch.uint8)
    boxes, scores = model.decode(pixels.permute(0, 3, 1, 2) / 255)
    exported = session.run(None, {"pixels": pixels.numpy()})
    np.testing.assert_allclose(exported[0], boxes, atol=0.05)
    np.testing.assert_allclose(exported[1], scores, rtol=0.005)
