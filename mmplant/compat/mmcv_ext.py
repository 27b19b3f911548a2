"""Stands in for `mmcv._ext` under mmcv-lite, with operators from torch and torchvision.

The signatures are mmcv's: most operators write into tensors that the caller made.
"""

from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.nn import functional as F


def _torchvision() -> Any:
    import torchvision  # slow, and most runs never need it

    return torchvision.ops


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    boxes = boxes.float() + boxes.new_tensor([0, 0, offset, offset])
    return _torchvision().nms(boxes, scores.float(), iou_threshold)


def _roi_align(
    features: Tensor,
    rois: Tensor,
    aligned_height: int,
    aligned_width: int,
    pool_mode: int,
    **options: Any,
) -> Tensor:
    if pool_mode == 0:
        _refuse("RoIAlign with pool_mode='max'")
    size = (aligned_height, aligned_width)
    return _torchvision().roi_align(features.float(), rois.float(), size, **options)


def roi_align_forward(
    features: Tensor, rois: Tensor, output: Tensor, *_argmax: Tensor, **options: Any
) -> None:
    output.copy_(_roi_align(features, rois, **options))


def roi_align_backward(
    grad_output: Tensor,
    rois: Tensor,
    _argmax_y: Tensor,
    _argmax_x: Tensor,
    grad_input: Tensor,
    **options: Any,
) -> None:
    grad = torch.ops.torchvision._roi_align_backward(
        grad_output.float(),
        rois.float(),
        options["spatial_scale"],
        options["aligned_height"],
        options["aligned_width"],
        *grad_input.shape,
        options["sampling_ratio"],
        options["aligned"],
    )
    grad_input.copy_(grad)


def _focal_loss(logits: Tensor, target: Tensor, weight: Tensor, **options: float) -> Tensor:
    classes = logits.shape[1]
    one_hot = F.one_hot(target, classes + 1)[:, :classes]  # the last label is background
    loss = _torchvision().sigmoid_focal_loss(logits.float(), one_hot.float(), **options)
    return loss * weight[target, None] if weight.numel() else loss


def sigmoid_focal_loss_forward(
    logits: Tensor, target: Tensor, weight: Tensor, output: Tensor, **options: float
) -> None:
    output.copy_(_focal_loss(logits, target, weight, **options))


def sigmoid_focal_loss_backward(
    logits: Tensor, target: Tensor, weight: Tensor, grad_input: Tensor, **options: float
) -> None:
    with torch.enable_grad():
        logits = logits.detach().requires_grad_()
        loss = _focal_loss(logits, target, weight, **options).sum()
    grad_input.copy_(torch.autograd.grad(loss, logits)[0])


def ms_deform_attn_forward(
    value: Tensor, shapes: Tensor, _starts: Tensor, locations: Tensor, weights: Tensor, **_: int
) -> Tensor:
    from mmcv.ops.multi_scale_deform_attn import multi_scale_deformable_attn_pytorch

    return multi_scale_deformable_attn_pytorch(value, shapes, locations, weights)


def ms_deform_attn_backward(
    value: Tensor,
    shapes: Tensor,
    starts: Tensor,
    locations: Tensor,
    weights: Tensor,
    grad_output: Tensor,
    *grad_inputs: Tensor,
    **_: int,
) -> None:
    with torch.enable_grad():
        inputs = [tensor.detach().requires_grad_() for tensor in (value, locations, weights)]
        output = ms_deform_attn_forward(inputs[0], shapes, starts, inputs[1], inputs[2])
    grads = torch.autograd.grad(output, inputs, grad_output)
    for destination, grad in zip(grad_inputs, grads, strict=True):
        destination.copy_(grad)


def _refuse(operator: str) -> NoReturn:
    from mmplant.errors import InputError

    raise InputError(
        f"This model needs mmcv's compiled operator {operator}, which mmcv-lite lacks. "
        "Install it with: pip uninstall mmcv-lite && mim install 'mmcv>=2.1,<2.2'"
    )


def __getattr__(name: str) -> Callable[..., NoReturn]:
    # mmcv checks on import that each operator exists, so the refusal waits for the call.
    if name.startswith("__"):
        raise AttributeError(name)
    return lambda *args, **kwargs: _refuse(name)
