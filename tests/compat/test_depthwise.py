import copy
from itertools import product

import pytest
import torch
from torch import nn

from mmplant.compat.depthwise import speed_up_depthwise


def passes(conv, x):
    x = x.clone().requires_grad_()
    with torch.autocast("cpu", torch.bfloat16, enabled=x.dtype == torch.bfloat16):
        y = conv(x)
    (y.float() * torch.arange(y.numel()).view_as(y).sin()).sum().backward()
    return y.float(), x.grad.float(), conv.weight.grad


@pytest.mark.parametrize(
    ("kernel", "stride", "shape"),
    list(product([3, 5, 7], [1, 2], [(8, 12), (7, 9), (2, 3), (1, 1)])),
)
def test_gradients_are_those_of_float32(kernel, stride, shape):
    torch.manual_seed(0)
    plain = nn.Conv2d(16, 16, kernel, stride, kernel // 2, groups=16, bias=False)
    speed_up_depthwise(quick := copy.deepcopy(plain))
    assert (type(quick) is nn.Conv2d) == ((kernel, stride) == (3, 1))
    x = torch.randn(3, 16, *shape).bfloat16().contiguous(memory_format=torch.channels_last)
    for ours, theirs in zip(passes(quick, x), passes(plain, x.float()), strict=True):
        assert (ours - theirs).norm() < 0.01 * theirs.norm()


@pytest.mark.parametrize(
    "options", [dict(dilation=2), dict(bias=True), dict(groups=2), dict(padding=1)]
)
def test_other_convolutions_are_left_alone(options):
    conv = nn.Conv2d(4, 4, 5, **dict(padding=2, groups=4, bias=False) | options)
    speed_up_depthwise(conv)
    assert type(conv) is nn.Conv2d
