"""The score that a heat map explains."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from mmplant.data.dataset import counted
from mmplant.data.names import loose
from mmplant.engine.card import ModelCard
from mmplant.errors import InputError
from mmplant.evaluation.detection import DEFAULT_CONF
from mmplant.explain.network import Network
from mmplant.models.samples import PackedSamples
from mmplant.ops.nms import Detections, Limits, select_detections


@dataclass(frozen=True)
class Choice:
    """What to explain; by default the predicted class, or all boxes from a score of `conf`.

    Attributes:
        label: This class, or only its boxes.
        box: Only the box with this rank by score, from 1.
    """

    label: str | None = None
    box: int | None = None
    conf: float = DEFAULT_CONF

    def class_in(self, card: ModelCard) -> int | None:
        """Also refuses a choice that does not fit the model."""
        if not 0 <= self.conf <= 1:
            raise InputError("--conf is a score from 0 to 1.")
        if self.box is not None and (self.box < 1 or card.task != "detection"):
            raise InputError("--box is a number from 1, and is for detectors.")
        if self.label is None:
            return None
        if self.label in card.classes:
            return card.classes.index(self.label)
        alike = [i for i, name in enumerate(card.classes) if loose(name) == loose(self.label)]
        if len(alike) != 1:
            known = ", ".join(map(repr, card.classes))
            raise InputError(f"{card.name} has no class {self.label!r}. It has {known}.")
        return alike[0]


class Target(NamedTuple):
    """A scalar `score`, or None if there is nothing to explain; `found` is in input pixels."""

    score: Tensor | None
    text: str
    found: Detections | None = None


class _KeepGradients(TorchFunctionMode):
    """Many detectors detach their maps or scores on the way to a prediction."""

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        return args[0] if func is Tensor.detach else func(*args, **kwargs or {})


def forward(network: Network, inputs: Tensor, size: tuple[int, int], choice: Choice) -> Target:
    """Runs the network on one photo of this scaled (width, height)."""
    label, classes = choice.class_in(network.card), network.card.classes
    if network.card.task == "classification":
        logits = network.model(inputs, mode="tensor")[0]
        label = int(logits.argmax()) if label is None else label
        # Only differences between logits mean anything, above all when they are distances.
        score = logits[label] - logits.mean()
        return Target(score, f"{classes[label]} {logits.detach().softmax(0)[label]:.2f}")

    found, scores = _detect(network.model, inputs, size, choice.conf)
    of_class = True if label is None else found.labels == label
    wanted = np.flatnonzero((found.scores >= choice.conf) & of_class)
    if choice.box is not None:
        wanted = wanted[choice.box - 1 : choice.box]
    found = found.take(wanted)
    if not len(wanted):
        which = "no box" if choice.box is None else f"no box {choice.box}"
        return Target(None, f"{which} from a score of {choice.conf}", found)
    best = f"{classes[found.labels[0]]} {found.scores[0]:.2f}"
    text = best if len(wanted) == 1 else f"{counted(len(wanted), 'box')}, best {best}"
    return Target(scores[wanted.tolist()].double().logit(1e-12).sum(), text, found)


def _detect(
    model: Any, inputs: Tensor, size: tuple[int, int], conf: float
) -> tuple[Detections, Tensor]:
    """The detections, best first, and their scores with gradients."""
    if hasattr(model, "decode"):
        with _KeepGradients():
            boxes, scores = (x[0] for x in model.decode(inputs))
        all_boxes, all_scores = (x.detach().cpu().numpy() for x in (boxes, scores))
        limits = replace(model.bbox_head.limits, conf=conf, max_det=Limits.max_det)
        found = select_detections(all_boxes, all_scores, limits)
        anchors = [
            int(((all_scores[:, label] == score) & (all_boxes == box).all(1)).argmax())
            for box, score, label in zip(*found, strict=True)
        ]
        return found, scores[anchors, found.labels.tolist()]

    shape = tuple(inputs.shape[2:])
    about: dict = dict(img_shape=size[::-1], ori_shape=size[::-1], scale_factor=(1.0, 1.0))
    about.update(batch_input_shape=shape, pad_shape=shape)
    samples = PackedSamples([np.zeros((0, 4), np.float32)], [np.zeros(0, np.int64)], [about])
    # A second stage keeps its gradients, and its proposals should have none.
    with nullcontext() if hasattr(model, "roi_head") else _KeepGradients():
        instances = model(inputs, samples[:], mode="predict")[0].pred_instances
    instances = instances[torch.argsort(instances.scores, descending=True, stable=True)]
    fields = (instances[key].detach().cpu().numpy() for key in ("bboxes", "scores", "labels"))
    return Detections(*fields), instances.scores
