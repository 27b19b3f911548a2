import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from mmplant.data.photos import find_photos
from mmplant.engine.card import ModelCard
from mmplant.errors import InputError
from mmplant.evaluation.detection import DEFAULT_CONF
from mmplant.inference.prediction import Prediction
from mmplant.ops.nms import Limits
from mmplant.ops.resize import boxes_to_photo

PathLike = str | os.PathLike
BATCH = 8


class Predictor:
    """A trained model, ready for photos. `mmplant.load` makes one."""

    writes = True  # False on all but the first of several ranks

    def __init__(self, card: ModelCard, runtime: Any) -> None:
        self.card, self.runtime = card, runtime

    def predict(
        self,
        photos: PathLike | Iterable[PathLike],
        conf: float = DEFAULT_CONF,
        max_det: int = Limits.max_det,
        tile: bool = False,
    ) -> list[Prediction]:
        """One prediction for each file, and for each photo in each folder."""
        given = [photos] if isinstance(photos, str | os.PathLike) else photos
        return list(self.stream(find_photos(map(Path, given)), conf, max_det, tile))

    def stream(
        self,
        photos: Iterable[Any],
        conf: float = DEFAULT_CONF,
        max_det: int = Limits.max_det,
        tile: bool = False,
    ) -> Iterator[Prediction]:
        photos = list(photos)
        if not (0 <= conf <= 1 and max_det >= 1):
            raise InputError("--conf is a score from 0 to 1, and --max-det is at least 1.")
        with ThreadPoolExecutor() as pool:
            for start in range(0, len(photos), BATCH):
                paths = photos[start : start + BATCH]
                yield from self._batch(
                    paths, list(pool.map(self._read, paths)), Limits(conf, max_det=max_det)
                )

    def _read(self, path: Any) -> Any:
        if isinstance(path, np.ndarray):
            return self.card.sizing.scale(path, path.shape[1::-1]), path.shape[1::-1]
        try:
            return self.card.sizing.read(path)
        except InputError as error:
            return error

    def _batch(self, paths: list[Path], read: list, limits: Limits) -> list[Prediction]:
        sizing, results, groups = self.card.sizing, {}, defaultdict(list)
        for index, item in enumerate(read):
            if isinstance(item, InputError):
                results[index] = Prediction(
                    str(paths[index] if isinstance(paths[index], PathLike) else index),
                    error=str(item),
                )
            else:
                groups[sizing.input_size(*item[0].shape[1::-1])].append(index)
        for group in groups.values():
            scaled = [read[index][0].shape[1::-1] for index in group]
            outputs = self.runtime.run(
                np.stack([sizing.pad(read[i][0]) for i in group]), scaled, limits
            )
            for index, scaled_size, output in zip(group, scaled, outputs, strict=True):
                size = read[index][1]
                if self.card.task == "detection":
                    answer = dict(found=boxes_to_photo(output, np.divide(scaled_size, size), size))
                else:
                    answer = dict(probabilities=output)
                results[index] = Prediction(
                    str(paths[index] if isinstance(paths[index], PathLike) else index),
                    self.card.classes,
                    *size,
                    **answer,
                )
        return [results[index] for index in range(len(paths))]


def load(model: PathLike, device: str | None = None, runtime: str | None = None) -> Predictor:
    """Opens a run folder (its best checkpoint) or a checkpoint, on a GPU if there is one."""
    from mmplant.engine.models import read_model
    from mmplant.inference.torch_runtime import TorchRuntime

    card, weights = read_model(Path(model).expanduser())
    return Predictor(card, TorchRuntime(card, weights, device))
