"""Layers and losses against values worked out by hand."""

import math

import numpy as np
import pytest
import torch
from torch import nn

from mmplant.models.layers.csaf import CSAF
from mmplant.models.layers.lcfe import LCFE
from mmplant.models.losses.dfl import distribution_focal_loss, expected_distances
from mmplant.models.losses.dsor import DSORLoss
from mmplant.models.losses.iou import complete_iou
from mmplant.models.samples import PackedSamples


@torch.no_grad()
def test_lcfe_weights_three_dilations():
    lcfe = LCFE(1)
    for branch in lcfe.branches:
        branch.bn = branch.act = nn.Identity()
        branch.conv.weight.fill_(1)
    lcfe.smooth.weight.zero_()
    lcfe.smooth.bias.copy_(torch.tensor([1.0, 2, 5]).log())  # weights 1/8, 2/8 and 5/8
    spot = torch.zeros(1, 1, 7, 7)
    spot[..., 3, 3] = 8
    assert lcfe(spot)[0, 0, 3].tolist() == pytest.approx([5, 2, 1, 8, 1, 2, 5])


@torch.no_grad()
def test_csaf_is_the_mixing_layer_applied_at_each_position():
    csaf, x = CSAF(32), torch.randn(2, 32, 5, 7)
    channel = csaf.channel(x.amax((2, 3), True)) + csaf.channel(x.mean((2, 3), True))
    spatial = csaf.spatial(torch.cat([x.amax(1, True), x.mean(1, True)], 1))
    weight = torch.cat([csaf.channel_in.weight, csaf.spatial_in.weight], 1)
    joined = torch.cat([channel.expand_as(x), spatial], 1)
    hidden = torch.conv2d(joined, weight, csaf.channel_in.bias).relu()
    channel = channel + csaf.channel_out(hidden).mean((2, 3), True)
    spatial = spatial + csaf.spatial_out(hidden)
    torch.testing.assert_close(csaf(x), x * channel.sigmoid() + x * spatial.sigmoid())


ASPECT = 4 / math.pi**2 * (math.atan(2) - math.atan(1)) ** 2


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        ([0, 0, 2, 2], 1),
        ([1, 1, 3, 3], 1 / 7 - 2 / 18),
        ([4, 0, 6, 2], -16 / 40),
        ([-1, 0, 3, 2], 0.5 - ASPECT**2 / (ASPECT + 0.5)),
    ],
)
def test_ciou(box, expected):
    found = complete_iou(torch.tensor([box]).float(), torch.tensor([[0.0, 0, 2, 2]]))
    assert found.item() == pytest.approx(expected, abs=1e-6)


def test_dfl():
    logits = torch.tensor([0.1, 0.2, 0.3, 0.4]).log().expand(1, 4, 4)
    assert expected_distances(logits).tolist() == [pytest.approx([2.0] * 4)]
    loss = distribution_focal_loss(logits, torch.full((1, 4), 1.25))
    assert loss.item() == pytest.approx(-0.75 * math.log(0.2) - 0.25 * math.log(0.3))


@pytest.mark.parametrize(
    ("sides", "weights"),
    [
        (range(1, 11), [2.8 * 1.2] * 2 + [1] * 8),  # the 15% quantile lies between the 2nd and 3rd
        ([9, 2, 9, 9], [1, 2.8 * 1.25, 1, 1]),
        ([5, 5, 5], [1, 1, 1]),
        ([5], [1]),
        ([], []),
    ],
)
def test_dsor_weights(sides, weights):
    boxes = torch.tensor([[3.0, 4, 3 + side, 4 + side] for side in sides]).view(-1, 4)
    assert DSORLoss().box_weights(boxes).tolist() == pytest.approx(weights)


def losses(model, boxes):
    labels = [np.zeros(len(photo), int) for photo in boxes]
    samples = PackedSamples([np.float32(photo).reshape(-1, 4) for photo in boxes], labels, [{}] * 2)
    inputs = torch.rand(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    return model(inputs, samples, mode="loss")


def test_dsor_changes_only_the_small_boxes_ciou(build):
    model, boxes = build("yolo11-n"), [[[10, 10, 26, 26]], [[8, 8, 50, 50]]]
    results = []
    for gain in (0, 1 / 1.5, 2.8):  # the small box weighs 0, 1 and 2.8 * 1.5
        model.bbox_head.loss_bbox = DSORLoss(gain=gain)
        results.append({key: x.item() for key, x in losses(model, boxes).items()})
    large, both, weighted = (result.pop("loss_bbox") for result in results)
    assert both > large > 0
    assert weighted == pytest.approx(large + 4.2 * (both - large), rel=1e-4)
    assert results[0] == results[1] == results[2]


def test_a_batch_with_no_boxes_trains_every_parameter(build):
    model = build("pld-yolo-n")
    found = losses(model, [[], []])
    assert found["loss_bbox"] == found["loss_dfl"] == 0 < found["loss_cls"]
    sum(found.values()).backward()  # several ranks would wait for a missing gradient
    assert all(parameter.grad is not None for parameter in model.parameters())
