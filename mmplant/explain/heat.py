"""Grad-CAM and LayerCAM, by TorchCAM, for any layer of a detector or a classifier."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torchcam.methods import GradCAM, LayerCAM

from mmplant.errors import InputError
from mmplant.explain.network import Network
from mmplant.explain.targets import Choice, forward
from mmplant.models.heads.yolo import YOLOHead
from mmplant.ops.nms import Detections

METHODS = {"gradcam": GradCAM, "layercam": LayerCAM}
_DEFAULT_METHOD = {"detection": "layercam", "classification": "gradcam"}
# The first that a detector has. Grad-CAM gives a channel one weight everywhere, which holds only
# just before the class scores: in a YOLO's head, or in RetinaNet's.
_DETECTOR_LAYERS = {
    "gradcam": ("bbox_head.cls_convs.3", "neck", "backbone"),
    "layercam": ("neck", "backbone"),
}


class HeatMap(NamedTuple):
    """Both `heat` and `found` span the whole upright photo, whatever its size.

    Attributes:
        heat: (H, W) from 0 to 1, at the size that the model saw the photo.
        target: What it explains, in words.
        found: The boxes that it explains, in pixels of `heat`.
    """

    heat: np.ndarray
    layer: str
    method: str
    target: str
    found: Detections | None


def _is_map(x: Any) -> bool:
    return isinstance(x, Tensor) and x.ndim == 4 and len(x) == 1 and min(x.shape[2:]) > 1


def _matching(layer: str, names: Iterable[str]) -> list[str]:
    """In `layer`, a * stands for any one part of a dotted name."""
    depth = layer.count(".")
    return [name for name in names if name.count(".") == depth and fnmatchcase(name, layer)]


@contextmanager
def _tapped(model: nn.Module, layers: Sequence[str]) -> Iterator[dict[str, list[Tensor]]]:
    """The maps that each layer gives, in the order that the layers finish.

    A neck gives one map a level, and a head that the levels share runs once for each.
    """
    maps: dict[str, list[Tensor]] = {}
    modules = dict(model.named_modules())

    def keep(name: str, x: Any) -> Any:
        if not _is_map(x):
            return x
        maps.setdefault(name, []).append(kept := x.clone())
        return kept.clone()  # the next layer may work in place

    def tap(name: str, _module: nn.Module, _inputs: Any, output: Any) -> Any:
        if type(output) in (tuple, list):
            return type(output)(keep(name, x) for x in output)
        return keep(name, output)

    with ExitStack() as hooks:
        for layer in dict.fromkeys(layers):
            for name in [layer] if layer in modules else _matching(layer, modules):
                hooks.enter_context(modules[name].register_forward_hook(partial(tap, layer)))
        yield maps


def _activation_maps(method: str, maps: list[Tensor], score: Tensor) -> list[np.ndarray]:
    # TorchCAM watches modules that give one map each, and needs a gradient for every one.
    stand_ins = nn.ModuleList(nn.Identity() for _ in maps)
    score = score + sum(0 * x.flatten()[0] for x in maps)
    with METHODS[method](stand_ins, list(stand_ins)) as extractor:
        for module, x in zip(stand_ins, maps, strict=True):
            module(x)
        cams = extractor(0, score.view(1, 1), normalized=False, retain_graph=True)
    # Grad-CAM averages its gradients over the cells, which would mute the finer levels.
    return [(x[0] * (x.numel() if method == "gradcam" else 1)).cpu().numpy() for x in cams]


class Explainer:
    """Draws heat maps for a run folder or a checkpoint."""

    def __init__(self, model: str | os.PathLike, device: str | None = None) -> None:
        self.network = Network(model, device)
        self.card = self.network.card

    @cached_property
    def layers(self) -> dict[str, list[tuple[int, ...]]]:
        """The (C, H, W) maps of each layer that has any, in the order that the layers finish."""
        model, side = self.network.model, self.card.img_size
        # A second stage's maps are of boxes, not of the photo.
        names = [name for name, _ in model.named_modules() if name and "roi_head" not in name]
        with torch.no_grad(), _tapped(model, names) as maps:
            inputs = self.network.inputs([np.zeros((side, side, 3), np.uint8)])
            forward(self.network, inputs, (side, side), Choice())
        return {name: [tuple(x.shape[1:]) for x in found] for name, found in maps.items()}

    def default_layer(self, method: str) -> str:
        head = getattr(self.network.model, "bbox_head", None)
        if method == "gradcam" and isinstance(head, YOLOHead):
            return f"bbox_head.cls.*.{head.convs - 1}"
        if self.card.task == "detection":
            names = dict(self.network.model.named_modules())
            return next(layer for layer in _DETECTOR_LAYERS[method] if _matching(layer, names))
        if not self.layers:
            raise InputError(f"{self.card.name} has no feature maps to draw heat on.")
        return list(self.layers)[-1]

    def check(self, layers: Sequence[str], methods: Sequence[str], choice: Choice) -> None:
        choice.class_in(self.card)
        if unknown := [method for method in methods if method not in METHODS]:
            raise InputError(f"--method {unknown[0]} is unknown. Use {' or '.join(METHODS)}.")
        if unknown := [layer for layer in layers if not _matching(layer, self.layers)]:
            close = get_close_matches(unknown[0], self.layers, 3, 0)
            raise InputError(
                f"{self.card.name} has no layer {unknown[0]} with a feature map. The nearest names "
                f"are {', '.join(close)}; --list-layers prints them all."
            )

    def explain(
        self,
        photo: str | os.PathLike,
        layers: Sequence[str] = (),
        methods: Sequence[str] = (),
        choice: Choice = Choice(),  # noqa: B008
    ) -> list[HeatMap]:
        """One heat map for each layer and method."""
        self.check(layers, methods, choice)
        model, methods = self.network.model, methods or [_DEFAULT_METHOD[self.card.task]]
        pairs = list(product(layers, methods)) or [(self.default_layer(x), x) for x in methods]
        scaled = self.card.sizing.read(Path(photo))[0]
        size, frames = (scaled.shape[1], scaled.shape[0]), []
        # Some detectors pad their input further, and their maps span that.
        watch = model.backbone.register_forward_pre_hook(lambda _, x: frames.append(x[0].shape[2:]))
        with torch.enable_grad(), watch, _tapped(model, [x for x, _ in pairs]) as maps:
            inputs = self.network.inputs([scaled]).requires_grad_()
            score, text, found = forward(self.network, inputs, size, choice)
            results = []
            for layer, method in pairs:
                heat = np.zeros(size[::-1], np.float32)
                if score is not None and layer in maps:
                    for cam in _activation_maps(method, maps[layer], score):
                        heat += self._on_photo(cam, max(frames[0]), size)
                results.append(HeatMap(heat / (heat.max() or 1), layer, method, text, found))
        return results

    def _on_photo(self, cam: np.ndarray, frame: int, size: tuple[int, int]) -> np.ndarray:
        """A map over the padded input, whose longer side is `frame`, to the scaled photo."""
        if self.card.sizing.mode == "stretch":
            return cv2.resize(cam, size)
        stride = 2.0 ** round(np.log2(frame / max(cam.shape)))
        shift = (stride - 1) / 2  # a cell's value belongs to its centre
        placing = np.array([[stride, 0, shift], [0, stride, shift]])
        return cv2.warpAffine(cam, placing, size, borderMode=cv2.BORDER_REPLICATE)
