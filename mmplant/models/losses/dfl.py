"""Box sides as distributions over distances (Li et al. 2020, Generalized Focal Loss)."""

import torch
from torch import Tensor


def expected_distances(logits: Tensor) -> Tensor:
    """(..., 4, bins) logits to (..., 4) distances in cells."""
    bins = torch.arange(logits.shape[-1], dtype=logits.dtype, device=logits.device)
    return (logits.softmax(-1) * bins).sum(-1)


def distribution_focal_loss(logits: Tensor, distances: Tensor) -> Tensor:
    """Cross-entropy against the two bins around each distance: (N, 4, bins) and (N, 4) to (N,)."""
    count = logits.shape[-1]
    bins = torch.arange(count, dtype=logits.dtype, device=logits.device)
    target = (1 - (distances.clamp(0, count - 1.01)[..., None] - bins).abs()).clamp(min=0)
    return -(logits.log_softmax(-1) * target).sum(-1).mean(-1)
