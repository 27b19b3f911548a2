import pytest
import torch
from torch.nn import functional as F

from mmplant.studies.cost import count_gflops


def test_gflops_are_twice_the_multiply_adds_with_attention():
    tokens = torch.ones(1, 2, 50, 32)

    def predict():
        F.conv2d(torch.ones(1, 3, 10, 10), torch.ones(8, 3, 3, 3))
        F.scaled_dot_product_attention(tokens, tokens, tokens)

    assert count_gflops(predict) * 1e9 == pytest.approx(2 * (64 * 8 * 27 + 2 * 2 * 50 * 50 * 32))
