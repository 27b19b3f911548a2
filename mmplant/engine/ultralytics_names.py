"""The names under which an Ultralytics checkpoint stores the layers that we also have."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from torch import Tensor, nn

from mmplant.models.detectors.yolo import YOLODetector
from mmplant.models.heads.dual import DualYOLOHead
from mmplant.models.layers import area_attention, c2f, csp, elan, psa, rep, resample, sppf
from mmplant.models.layers.conv import ConvNorm

_CHAIN = dict(enter="cv1", fuse="cv2", blocks="m")
# For each kind of module, their names for the children that we call otherwise.
_CHILDREN: dict[type, dict[str, str]] = {
    ConvNorm: {},
    nn.Sequential: {},
    nn.ModuleList: {},
    area_attention.AreaAttention: dict(position="pe", project="proj"),
    area_attention.AreaBlock: dict(attention="attn"),
    area_attention.RELAN: _CHAIN,
    c2f.C2f: _CHAIN,
    c2f.C2fCIB: _CHAIN,
    c2f.CIB: dict(layers="cv1"),
    csp.Bottleneck: dict(first="cv1", second="cv2"),
    csp.C3: dict(enter="cv1", bypass="cv2", fuse="cv3", blocks="m"),
    csp.C3k2: _CHAIN,
    elan.GELAN: dict(enter="cv1", first="cv2", second="cv3", fuse="cv4"),
    psa.C2PSA: _CHAIN,
    psa.PSABlock: dict(attention="attn", mlp="ffn"),
    psa.SelfAttention: dict(position="pe", project="proj"),
    rep.ConvStack: {},
    rep.RepConv: dict(large="conv1", small="conv2"),
    resample.AConv: dict(strided="cv1"),
    resample.ADown: dict(strided="cv1", pooled="cv2"),
    resample.SCDown: dict(widen="cv1", strided="cv2"),
    sppf.SPPF: dict(enter="cv1", fuse="cv2"),
}
# Where they have two classes for one of ours, the second's names become the first's.
_SYNONYMS = (
    (r"^(model\.\d+)\.cv5\.", r"\1.cv2."),  # YOLOv9's SPPELAN is an SPPF
    (r"^(model\.\d+)\.(attn|ffn)\.", r"\1.m.0.\2."),  # YOLOv10's PSA is a C2PSA of one block
    (r"(\.cv1\.2)\.conv1\.", r"\1.conv2."),  # and its large kernel is a RepConv
    (r"(\.cv1\.2)\.conv\.(conv|bn)\.", r"\1.conv1.\2."),
)


def _flat_layers(model: Any) -> list[nn.Module | None]:
    """Our layers in the places of their flat list, which counts concatenations too."""
    backbone, neck = model.backbone, model.neck
    layers = [backbone.stem, *(layer for stage in backbone.stages.values() for layer in stage)]
    layers += backbone.tail
    merges = (neck.top_down4, neck.top_down3, neck.bottom_up4, neck.bottom_up5)
    for reduce, merge in zip((neck.reduce5, neck.reduce4, None, None), merges, strict=True):
        layers += [reduce] if isinstance(reduce, ConvNorm) else []
        layers += [merge.resample, None]
        if isinstance(merge.block, rep.ConvStack):
            first, *rest = merge.block
            layers += [first, nn.Sequential(*rest)]
        else:
            layers.append(merge.block)
    return layers


def _prefixes(model: Any) -> Iterator[tuple[nn.Module, str]]:
    layers, head = _flat_layers(model), model.bbox_head
    yield from ((layer, f"model.{n}") for n, layer in enumerate(layers) if layer is not None)
    heads = {"": head.dense, "one2one_": head} if isinstance(head, DualYOLOHead) else {"": head}
    for kind, part in heads.items():
        for number, level in enumerate(("p3", "p4", "p5")):
            yield part.box[level], f"model.{len(layers)}.{kind}cv2.{number}"
            yield part.cls[level], f"model.{len(layers)}.{kind}cv3.{number}"


def _canonical(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    result = {}
    for name, tensor in tensors.items():
        # Our convolutions have no bias before a batch norm, whose mean can carry it.
        if name.endswith(".bn.running_mean"):
            tensor = tensor.float() - tensors.get(name.replace("bn.running_mean", "conv.bias"), 0)
        for pattern, replacement in _SYNONYMS:
            name = re.sub(pattern, replacement, name)
        result[name] = tensor
    return result


def rename_ultralytics(tensors: Mapping[str, Tensor], model: nn.Module) -> dict[str, Tensor]:
    """Their tensors under our names. Parts that they do not have, such as MSFF, get none."""
    if not (isinstance(model, YOLODetector) and hasattr(model.backbone, "tail")):
        return {}
    our_names = {module: name for name, module in model.named_modules()}
    theirs, renamed = _canonical(tensors), {}

    def visit(module: nn.Module, prefix: str) -> None:
        for name, _ in (
            *module.named_parameters(recurse=False),
            *module.named_buffers(recurse=False),
        ):
            if f"{prefix}.{name}" in theirs:
                renamed[f"{our_names[module]}.{name}"] = theirs[f"{prefix}.{name}"]
        if type(module) in _CHILDREN:
            for name, child in module.named_children():
                visit(child, f"{prefix}.{_CHILDREN[type(module)].get(name, name)}")

    for layer, prefix in _prefixes(model):
        visit(layer, prefix)
    return renamed
