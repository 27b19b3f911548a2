"""Starts a model from the layers of another that match."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from mmengine.runner.checkpoint import CheckpointLoader
from torch import Tensor, nn

from mmplant.compat.unpickle import Inert, module_tensors
from mmplant.engine.runs import find_checkpoint
from mmplant.engine.ultralytics_names import rename_ultralytics
from mmplant.errors import InputError


class Filled(NamedTuple):
    """The names of the layers that were filled, and of those left as they were."""

    filled: list[str]
    left: list[str]

    def __str__(self) -> str:
        parts = Counter(".".join(name.split(".")[:2]) for name in self.left)
        left = ", ".join(f"{part} ({count})" for part, count in parts.items())
        total = len(self.filled) + len(self.left)
        return f"Filled {len(self.filled)} of {total} layers." + (left and f" Left new: {left}.")


def _tensors_and_classes(
    source: str, model: nn.Module
) -> tuple[Mapping[str, Tensor], list[str] | None]:
    checkpoint: Any = CheckpointLoader.load_checkpoint(source, "cpu", logger="silent")
    if not isinstance(checkpoint, Mapping):
        raise InputError(f"{source} holds no weights that mmplant can read.")
    pickled = checkpoint.get("ema") or checkpoint.get("model")
    if isinstance(pickled, Inert):
        names = pickled.state.get("names") or {}
        known = list(names.values() if isinstance(names, Mapping) else names)
        return rename_ultralytics(module_tensors(pickled), model), known
    classes = (checkpoint.get("meta", {}).get("dataset_meta") or {}).get("classes")
    return checkpoint.get("state_dict", checkpoint), classes and list(classes)


def _by_class_name(
    ours: Tensor, theirs: Tensor, classes: Sequence[str], known: list[str]
) -> Tensor | None:
    """`theirs` with its rows in our order, if it has one a class (and one for the background)."""
    background = len(ours) - len(classes)
    if background not in (0, 1) or theirs.shape != (len(known) + background, *ours.shape[1:]):
        return theirs
    if not set(known) & set(classes):
        return None
    rows = [
        theirs[known.index(name)] if name in known else ours[i] for i, name in enumerate(classes)
    ]
    return torch.stack([row.to(ours) for row in (*rows, *theirs[len(known) :])])


def layer_of(key: str) -> str:
    """A convolution and its batch norm count as one layer."""
    return re.sub(r"(\.conv|\.bn)?\.\w+$", "", key)


def fill(model: nn.Module, source: str, classes: Sequence[str] | None = None) -> Filled:
    """Copies each layer of `source` whose name and shapes match; class outputs by class name."""
    if source.lower().endswith((".onnx", ".xml")):
        raise InputError(f"{source} is an export, which cannot be trained. Give its run folder.")
    if "://" not in source:
        source = str(find_checkpoint(Path(source).expanduser()))
    theirs, known = _tensors_and_classes(source, model)
    layers: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in model.state_dict().items():
        if not key.endswith("num_batches_tracked"):
            layers[layer_of(key)][key] = tensor

    result = Filled([], [])
    for layer, ours in layers.items():
        new = {key: theirs.get(key) for key in ours}
        for key, tensor in new.items():
            per_class = re.search(r"cls|^head\.", key) and not re.search(r"\.(conv|bn)\.", key)
            if per_class and classes and known and tensor is not None and tensor.ndim:
                new[key] = _by_class_name(ours[key], tensor, classes, known)
        matching = {k: t for k, t in new.items() if t is not None and t.shape == ours[k].shape}
        if len(matching) < len(ours):
            result.left.append(layer)
            continue
        for key, tensor in matching.items():
            ours[key].copy_(tensor)
        result.filled.append(layer)
    if not result.filled:
        raise InputError(
            f"No layer of {source} fits this model. Use weights of the same kind and size."
        )
    return result
