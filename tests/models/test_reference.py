"""Beside Ultralytics, used as a black box."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

from mmplant.datasets.batches import collate
from mmplant.datasets.photos import PhotoDataset
from mmplant.engine.weights import fill
from mmplant.ops.nms import select_detections

pytest.importorskip("ultralytics")


def reference(name, classes=80):
    from ultralytics.cfg import get_cfg
    from ultralytics.nn.tasks import DetectionModel

    torch.manual_seed(0)
    file = name.replace("-", "").replace("v12", "12") + ".yaml"
    model = DetectionModel(file, nc=classes, verbose=False)
    model.args = get_cfg()
    return model


def assert_same_maps(ours, theirs):
    for maps, name in zip(ours, ("scores", "boxes"), strict=True):
        assert theirs[name].std(2).mean() > 0.01
        flat = torch.cat([level.flatten(2) for level in maps], 2)
        torch.testing.assert_close(flat, theirs[name], atol=1e-4, rtol=0)


def copy_into(ours, theirs, folder):
    torch.save({"model": theirs, "ema": None}, folder / "theirs.pt")
    return fill(ours, str(folder / "theirs.pt"))


@pytest.mark.parametrize(
    "name",
    [
        *("yolov6-n", "yolov9-t", "yolov9-c"),
        *(f"yolo{family}-{size}" for family in ("v5", "v8", "v10", "11", "v12") for size in "nl"),
    ],
)
@torch.no_grad()
def test_same_weights_give_the_same_outputs(name, build, tmp_path):
    theirs, ours = reference(name), build(name, 80)
    # Statistics of real activations, so that no layer's signal dies out.
    for layer in theirs.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.uniform_(0.3, 0.7)
            layer.bias.normal_(0.3, 0.3)
        if hasattr(layer, "pe") and "v12" in name:  # a bias that a checkpoint may carry
            layer.pe.conv.bias = torch.nn.Parameter(torch.randn(layer.pe.conv.out_channels))
        if getattr(layer, "gamma", None) is not None:
            layer.gamma.uniform_(0.5, 1)
    theirs.train()(torch.rand(4, 3, 128, 160))
    assert copy_into(ours, theirs, tmp_path).left == []

    photos = torch.rand(2, 3, 128, 160)
    if "v10" in name:
        theirs.end2end = True
    expected, raw = theirs.eval()(photos)
    levels, head = ours.eval().extract_feat(photos), ours.bbox_head
    if "v10" in name:
        assert_same_maps(head.dense(levels), raw["one2many"])
        raw = raw["one2one"]
    assert_same_maps(head(levels), raw)
    boxes, scores = head.decode(*head(levels))
    if "v10" in name:  # their best boxes, with no NMS
        found = select_detections(boxes[0].numpy(), scores[0].numpy(), replace(head.limits, conf=0))
        best = expected[0, :50].numpy()
        np.testing.assert_allclose(found.scores[:50], best[:, 4], rtol=1e-3)
        assert np.abs(best[:, None, :4] - found.boxes).max(2).min(1).max() < 0.01
        return
    xywh = torch.cat([(boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]], -1)
    # Boxes are in pixels, where float32 itself rounds by about 1e-5; deeper nets gather more.
    tolerance = dict(atol=1e-4, rtol=1e-5) if "11" in name else dict(atol=1e-3, rtol=0)
    torch.testing.assert_close(xywh, expected[:, :4].transpose(1, 2), **tolerance)
    torch.testing.assert_close(scores, expected[:, 4:].transpose(1, 2), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("name", "new_parts"),
    [
        ("tdd-yolo-n", {"backbone.plugin", "neck.", "bbox_head."}),
        ("pld-yolo-n", {"neck.top_down2", "neck.bottom_up3", "neck.context", "bbox_head."}),
    ],
)
def test_their_weights_fill_the_papers_models(name, new_parts, build, tmp_path):
    theirs, ours = reference("yolo11-n"), build(name, 7)
    report = copy_into(ours, theirs, tmp_path)
    assert all(layer.startswith(tuple(new_parts)) for layer in report.left)
    assert {"neck.bottom_up4.resample", "bbox_head.box.p3.0"} <= set(report.filled)
    assert torch.equal(ours.backbone.tail[1].fuse.conv.weight, theirs.model[10].cv2.conv.weight)


def test_their_file_loads_without_them(python, tmp_path):
    torch.save({"model": None, "ema": reference("yolo11-n").half()}, tmp_path / "theirs.pt")
    script = """
import sys
sys.modules['ultralytics'] = None
from mmplant.engine.config import load_config
from mmplant.engine.weights import fill
from mmplant.registry import MODELS
print(fill(MODELS.build(load_config('yolo11-n').model), 'theirs.pt'))
"""
    assert python("-c", script, cwd=tmp_path).strip() == "Filled 87 of 87 layers."


def their_batch(batch):
    samples, size = batch["data_samples"], batch["inputs"].shape[-1]
    boxes = torch.from_numpy(np.concatenate(samples.boxes)) / size
    return {
        "img": batch["inputs"].flip(1).float() / 255,
        "batch_idx": torch.cat([torch.full((len(x),), i) for i, x in enumerate(samples.labels)]),
        "cls": samples.all_labels()[:, None].float(),
        "bboxes": torch.cat([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]], 1),
    }


def keep_result(owner, name, kept):
    method = getattr(owner, name)
    setattr(owner, name, lambda *args: kept.append(method(*args)) or kept[-1])


@pytest.mark.parametrize("source", ["synthetic", "tomato-lesions"])
def test_same_anchors_and_losses_after_brief_training(source, request, build, tmp_path):
    real = source != "synthetic"
    root = (
        request.getfixturevalue("real_data") / source if real else request.getfixturevalue("leaves")
    )
    pipeline = [dict(type="mmplant.MosaicAffine", scale=0.2)]
    dataset = PhotoDataset("train", 256 if real else 192, data_root=root, pipeline=pipeline)
    np.random.seed(0)
    batch = collate([dataset[i] for i in islice(range(0, len(dataset), len(dataset) // 4), 4)])
    theirs = reference("yolo11-n", len(dataset.metainfo["classes"])).train()
    for branch in theirs.model[-1].cv2:  # start from small boxes, which learn in fewer steps
        branch[-1].bias.data = -0.5 * torch.arange(16.0).repeat(4)
    optimiser = torch.optim.AdamW(theirs.parameters(), 0.002)
    for _ in range(30):
        theirs.loss(their_batch(batch))[0].sum().backward()
        optimiser.step()
        optimiser.zero_grad()
    criterion, theirs.criterion = theirs.criterion, None
    ours = build("yolo11-n", len(dataset.metainfo["classes"])).train()
    copy_into(ours, theirs, tmp_path)

    theirs.criterion, kept = criterion, []
    keep_result(criterion.assigner, "forward", kept)
    keep_result(ours.bbox_head.assigner, "assign", kept)
    expected = theirs.loss(their_batch(batch))[0].detach() / 4
    losses = ours(**ours.data_preprocessor(batch, True), mode="loss")
    torch.testing.assert_close(torch.stack(list(losses.values())), expected, rtol=1e-3, atol=0)

    their_scores, (photos, anchors, _, scores) = kept[0][2].sum(-1), kept[1]
    our_scores = torch.zeros_like(their_scores).index_put_((photos, anchors), scores, True)
    assert (their_scores > 0.1).sum() > 20
    assert torch.equal(our_scores > 1e-6, their_scores > 1e-6)
    torch.testing.assert_close(our_scores, their_scores, atol=1e-3, rtol=0)
