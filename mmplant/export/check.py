"""Compares a float export with the model that it came from."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from mmplant.errors import InputError
from mmplant.inference.runtimes.graphs import GraphRuntime
from mmplant.synthetic import draw_leaf

MAX_PIXELS_OFF, MAX_SCORE_OFF = 0.5, 0.001


def spread(items: list, count: int) -> list:
    """At most `count` of them, evenly spaced."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(count, len(items)), dtype=int)]


def stand_in_photos() -> list[np.ndarray]:
    """A synthetic leaf, for when no photo is at hand."""
    return [draw_leaf(np.random.default_rng(0))[0]]


def _with_crops(photos: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Each photo, a wide part of it and a tall one."""
    for photo in photos:
        side = min(photo.shape[:2])
        yield from (photo, photo[: side * 3 // 5 + 1], photo[:, : side // 2 + 1])


@torch.no_grad()
def _expected(model: Any, pixels: np.ndarray) -> list[np.ndarray]:
    inputs = model.data_preprocessor.normalise(torch.tensor(pixels)[None].permute(0, 3, 1, 2))
    if hasattr(model, "decode"):
        return [output[0].numpy() for output in model.decode(inputs)]
    return [model(inputs, mode="predict")[0].pred_score.numpy()]


def check_float(model: Any, export: GraphRuntime, photos: Iterable[np.ndarray]) -> dict[str, Any]:
    """The largest differences over every box before NMS. Raises if they are too large."""
    sizing, drifts = export.card.sizing, []
    for photo in _with_crops(photos):
        size = (photo.shape[1], photo.shape[0])
        pixels = sizing.pad(sizing.scale(np.ascontiguousarray(photo), size))
        expected = _expected(model, pixels)
        try:
            pairs = zip(export.outputs(pixels), expected, strict=True)
            *boxes, scores = (np.abs(ours - theirs).max() for ours, theirs in pairs)
        except Exception as error:  # each runtime has errors of its own
            raise InputError(
                f"{export.name} cannot run {export.card.name} on a {size[0]}x{size[1]} photo."
            ) from error
        drifts.append((sum(boxes) * max(max(size) / sizing.img_size, 1), scores))
    pixels_off, score_off = np.max(drifts, axis=0).tolist()
    if not (pixels_off <= MAX_PIXELS_OFF and score_off <= MAX_SCORE_OFF):  # NaN fails too
        raise InputError(
            f"In {export.name}, {export.card.name} drifts from its checkpoint by {pixels_off:.2g} "
            f"px and {score_off:.2g} in score; the limits are {MAX_PIXELS_OFF} and {MAX_SCORE_OFF}."
        )
    return {"inputs": len(drifts), "pixels_off": pixels_off, "score_off": score_off}
