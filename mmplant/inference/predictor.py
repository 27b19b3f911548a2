import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from mmplant.engine.card import ModelCard
from mmplant.errors import InputError
from mmplant.evaluation.detection import DEFAULT_CONF
from mmplant.inference.prediction import Prediction
from mmplant.inference.runtimes.base import MANY, Runtime
from mmplant.inference.runtimes.choice import open_runtime
from mmplant.inference.sources import Photos, Source, name_photos, split_videos
from mmplant.inference.threads import cores, map_ahead
from mmplant.inference.tiling import join_tiles
from mmplant.inference.video import is_video
from mmplant.inference.views import Prepared, prepare
from mmplant.ops.nms import Limits

PathLike = str | os.PathLike


class Predictor:
    """A trained model, ready for photos. `mmplant.load` makes one. Threads may share it."""

    def __init__(self, card: ModelCard, runtime: Runtime) -> None:
        self.card, self.runtime = card, runtime

    def predict(self, photos: Photos, *args: Any, **kwargs: Any) -> list[Prediction]:
        """All that `stream` gives, as a list."""
        return list(self.stream(photos, *args, **kwargs))

    def stream(
        self,
        photos: Photos,
        conf: float = DEFAULT_CONF,
        max_det: int | None = None,
        tile: bool | int = False,
        every: int = 1,
    ) -> Iterator[Prediction]:
        """One prediction for each photo and each frame, in order and in bounded memory.

        Args:
            photos: One or many of: a photo, a video, a folder, a photo's bytes, or an upright
                (H, W, 3) uint8 BGR array.
            conf: The lowest score of a box.
            max_det: The most boxes a photo. By default 300, or 300 a tile.
            tile: Also look at tiles of the model's input size, or of this many pixels a side.
            every: Take one frame in this many from a video.
        """
        pairs = self.stream_pictures(photos, conf, max_det, tile, every, pictures=False)
        return (prediction for prediction, _ in pairs)

    def stream_pictures(
        self,
        photos: Photos,
        conf: float = DEFAULT_CONF,
        max_det: int | None = None,
        tile: bool | int = False,
        every: int = 1,
        pictures: bool = True,
    ) -> Iterator[tuple[Prediction, np.ndarray | None]]:
        """As `stream`, each with the photo's BGR pixels at a size that suits drawing."""
        limits = Limits(conf, max_det=Limits.max_det if max_det is None else max_det)
        if not (0 <= conf <= 1 and limits.max_det >= 1 and every >= 1):
            raise InputError("--conf is from 0 to 1; --max-det and --every are at least 1.")
        side, (sources, count) = self._tile_side(tile), _peek(name_photos(photos))
        runtime = self.runtime.ready_for(MANY if side else count)
        # Tiles keep their whole photo in memory, so few such photos are decoded ahead.
        readers = min(cores(), 4) if side else cores()
        window = readers if side else 2 * max(readers, runtime.batch)
        read = partial(prepare, sizing=self.card.sizing, tile=side, picture=pictures)
        prepared = map_ahead(read, split_videos(sources, every), readers, window)
        return (
            (self._conclude(photo, outputs, max_det), photo.picture)
            for photo, outputs in _run_all(runtime, prepared, limits)
        )

    def _tile_side(self, tile: bool | int) -> int:
        size = self.card.img_size
        if tile and self.card.task != "detection":
            raise InputError(f"--tile is for detectors, and {self.card.name} is a classifier.")
        if not isinstance(tile, bool) and tile < size // 2:
            raise InputError(f"--tile-size is at least {size // 2}, half of the model's input.")
        return size if tile is True else int(tile)

    def _conclude(self, photo: Prepared, outputs: list, max_det: int | None) -> Prediction:
        if photo.blank.error:
            return photo.blank
        if self.card.task == "classification":
            return replace(photo.blank, classes=self.card.classes, probabilities=outputs[0])
        found = join_tiles(outputs, np.array([view.window for view in photo.views]))
        return replace(photo.blank, classes=self.card.classes, found=found.take(slice(max_det)))


def _peek(sources: Iterable[Source]) -> tuple[Iterable[Source], int]:
    """The same sources, and about how many photos they hold."""
    rest, first = iter(sources), []
    for source in islice(rest, MANY):
        first.append(source)
        # Pixels from a generator may be large, or live: leave them to come when they are needed.
        unread = isinstance(source.data, np.ndarray) and not isinstance(sources, list)
        if unread or (isinstance(source.data, Path) and is_video(source.data)):
            return chain(first, rest), MANY
    return chain(first, rest), len(first)


def _run_all(
    runtime: Runtime, photos: Iterable[Prepared], limits: Limits
) -> Iterator[tuple[Prepared, list]]:
    """Each photo with the outputs for its views. A batch may span photos, and a photo batches."""

    def run(batch: list[tuple[Prepared, Any]]) -> list[tuple[Prepared, Any]]:
        by_shape, outputs = defaultdict(list), {}
        for _, view in batch:
            if view:
                by_shape[view.pixels.shape].append(view)
        for views in by_shape.values():
            raw = runtime.run([view.pixels for view in views], [v.size for v in views], limits)
            outputs.update({v: v.to_photo(output) for v, output in zip(views, raw, strict=True)})
        return [(photo, outputs.get(view)) for photo, view in batch]

    unreadable: Any = [None]  # no view, but a place in the order
    work = ((photo, view) for photo in photos for view in photo.views or unreadable)
    batches = iter(lambda: list(islice(work, runtime.batch)), [])
    # One lane stays in the caller's thread, where torch keeps its plans from call to call.
    done = map(run, batches) if runtime.lanes == 1 else map_ahead(run, batches, runtime.lanes)
    outputs = []
    for photo, output in chain.from_iterable(done):
        outputs.append(output)
        if len(outputs) >= len(photo.views):
            yield photo, outputs
            outputs = []


def load(model: PathLike, device: str | None = None, runtime: str | None = None) -> Predictor:
    """Opens a run folder (its best checkpoint), a checkpoint or an export.

    Args:
        device: By default a GPU, if there is one. Exports run on the CPU.
        runtime: `torch`, `openvino` or `onnxruntime`. By default, the fastest that is installed.
    """
    opened = open_runtime(Path(model).expanduser(), device, runtime)
    return Predictor(opened.card, opened)
