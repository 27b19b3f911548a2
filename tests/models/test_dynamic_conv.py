import pytest
import torch
from torch.nn import functional as F

from mmplant.errors import InputError
from mmplant.models.layers.dynamic_conv import DynamicConv


def one_by_one(layer, batch):
    """Equations 4 to 7 of the paper, for each photo in turn."""
    kernels = layer.weight.unflatten(1, (layer.kernel, layer.kernel, -1)).permute(0, 4, 3, 1, 2)
    outputs = []
    for x in batch.split(1):
        shares = layer.attention(x.mean((2, 3)))[0]
        weight = sum(share * kernel for share, kernel in zip(shares, kernels, strict=True))
        outputs.append(F.conv2d(x, weight, shares @ layer.bias, layer.stride, layer.kernel // 2))
    return torch.cat(outputs)


@pytest.mark.parametrize("size", [(8, 8), (7, 10), (1, 1)])
@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (3, 2), (5, 2), (1, 1)])
def test_outputs_and_gradients_equal_the_plain_form(kernel, stride, size):
    torch.manual_seed(0)
    layer = DynamicConv(6, 4, kernel, stride).double()
    x = (torch.randn(3, 6, *size) + 5 * torch.randn(3, 6, 1, 1)).double().requires_grad_()
    ours, plain = layer(x), one_by_one(layer, x)
    torch.testing.assert_close(ours, plain)
    inputs = [x, *layer.parameters()]
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().sum(), inputs) for y in (ours, plain))
    )


def test_the_output_is_channels_last():
    assert DynamicConv(6, 4)(torch.randn(2, 6, 5, 5)).is_contiguous(
        memory_format=torch.channels_last
    )


def test_an_even_kernel_is_refused():
    with pytest.raises(InputError, match="odd"):
        DynamicConv(6, 4, kernel=2)
