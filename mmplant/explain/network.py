"""A trained network in plain torch, with its layers as they were trained."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from mmplant.compat.devices import pick_device
from mmplant.engine.models import build_model, read_model
from mmplant.engine.runs import find_checkpoint
from mmplant.errors import InputError
from mmplant.ops.nms import Limits

_BATCH = 8


class Network:
    def __init__(self, model: str | os.PathLike, device: str | None = None) -> None:
        self.path = Path(model).expanduser()
        if self.path.suffix.lower() in (".onnx", ".xml"):
            raise InputError(f"{self.path} is an export, which has no gradients. Give its run.")
        self.card, weights = read_model(find_checkpoint(self.path))
        self.device = pick_device(device)
        self.model: Any = (
            build_model(self.card, weights, Limits()).to(self.device).requires_grad_(False)
        )

    def inputs(self, scaled: Sequence[np.ndarray]) -> torch.Tensor:
        """Scaled BGR photos of one shape to the network's (B, 3, H, W) input."""
        batch = torch.from_numpy(np.stack([self.card.sizing.pad(pixels) for pixels in scaled]))
        return self.model.data_preprocessor.normalise(batch.to(self.device).permute(0, 3, 1, 2))

    @property
    def prototypes(self) -> np.ndarray | None:
        """(C, D), if the model has them. A row of zeros was never learned."""
        prototypes = getattr(getattr(self.model, "head", None), "prototypes", None)
        return None if prototypes is None else prototypes.cpu().numpy()

    def features(self, photos: Sequence[Path]) -> np.ndarray:
        """A classifier's (N, D) features."""
        rows = []
        for start in tqdm(range(0, len(photos), _BATCH), "features", leave=False, disable=None):
            scaled = [self.card.sizing.read(photo)[0] for photo in photos[start : start + _BATCH]]
            rows.append(self.model.extract_feat(self.inputs(scaled))[-1].flatten(1).cpu().numpy())
        return np.concatenate(rows)
