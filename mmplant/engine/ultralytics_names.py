"""The names under which an Ultralytics checkpoint stores the layers that we also have."""

from collections.abc import Iterator, Mapping
from typing import Any

from torch import Tensor, nn

from mmplant.models.detectors.yolo import YOLODetector
from mmplant.models.layers import csp, psa, sppf
from mmplant.models.layers.conv import ConvNorm

# For each kind of module, their names for the children that we call otherwise.
_CHILDREN: dict[type, dict[str, str]] = {
    ConvNorm: {},
    nn.Conv2d: {},
    nn.Sequential: {},
    nn.ModuleList: {},
    csp.Bottleneck: dict(first="cv1", second="cv2"),
    csp.C3: dict(enter="cv1", bypass="cv2", fuse="cv3", blocks="m"),
    csp.C3k2: dict(enter="cv1", fuse="cv2", blocks="m"),
    sppf.SPPF: dict(enter="cv1", fuse="cv2"),
    psa.C2PSA: dict(enter="cv1", fuse="cv2", blocks="m"),
    psa.PSABlock: dict(attention="attn", mlp="ffn"),
    psa.SelfAttention: dict(position="pe", project="proj"),
}


def _numbered_layers(model: Any) -> Iterator[tuple[nn.Module, str]]:
    """Each of our layers with its place in their flat list, which counts concatenations too."""
    backbone, neck, head = model.backbone, model.neck, model.bbox_head
    layers = [backbone.stem, *(layer for stage in backbone.stages.values() for layer in stage)]
    layers += backbone.tail
    for merge in (neck.top_down4, neck.top_down3, neck.bottom_up4, neck.bottom_up5):
        layers += [merge.resample, None, merge.block]
    yield from (
        (layer, f"model.{number}") for number, layer in enumerate(layers) if layer is not None
    )
    for number, level in enumerate(("p3", "p4", "p5")):
        yield head.box[level], f"model.{len(layers)}.cv2.{number}"
        yield head.cls[level], f"model.{len(layers)}.cv3.{number}"


def rename_ultralytics(tensors: Mapping[str, Tensor], model: nn.Module) -> dict[str, Tensor]:
    """Their tensors under our names. Parts that they do not have, such as MSFF, get none."""
    if not (isinstance(model, YOLODetector) and hasattr(model.backbone, "tail")):
        return {}
    our_names = {module: name for name, module in model.named_modules()}
    renamed = {}

    def visit(module: nn.Module, prefix: str) -> None:
        for name, _ in (
            *module.named_parameters(recurse=False),
            *module.named_buffers(recurse=False),
        ):
            if f"{prefix}.{name}" in tensors:
                renamed[f"{our_names[module]}.{name}"] = tensors[f"{prefix}.{name}"]
        if type(module) in _CHILDREN:
            for name, child in module.named_children():
                visit(child, f"{prefix}.{_CHILDREN[type(module)].get(name, name)}")

    for layer, prefix in _numbered_layers(model):
        visit(layer, prefix)
    return renamed
