"""The files that `predict` and `test` write."""

import json
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from mmplant.data.dataset import counted
from mmplant.data.files import atomic_write
from mmplant.errors import InputError
from mmplant.evaluation.detection import DEFAULT_CONF
from mmplant.inference import video
from mmplant.inference.draw import draw
from mmplant.inference.prediction import Prediction
from mmplant.inference.predictor import Predictor
from mmplant.inference.sources import DRAWN, PREDICTIONS, Source, find_media
from mmplant.inference.tables import ENCODING, TABLES
from mmplant.inference.threads import cores, map_ahead
from mmplant.ops.nms import Limits

logger = logging.getLogger("mmplant")


def refuse_to_overwrite(folder: Path, *names: str) -> None:
    for name in names:
        if (folder / name).exists():
            raise InputError(f"{folder / name} already exists. Name a new --out folder.")


def write_predictions(folder: Path, predictions: Iterable[Prediction]) -> None:
    with atomic_write(folder / PREDICTIONS) as file:
        file.write(b"[")
        for index, prediction in enumerate(predictions):
            file.write((b",\n" if index else b"\n") + json.dumps(prediction.to_dict()).encode())
        file.write(b"\n]\n")


def predict_to_folder(
    predictor: Predictor,
    sources: list[Path],
    out: Path,
    conf: float = DEFAULT_CONF,
    max_det: int | None = None,
    drawn: bool = True,
    tile: bool | int = False,
    every: int = 1,
) -> list[Prediction]:
    """Writes the JSON, the tables and the drawn photos. Returns what could not be read."""
    refuse_to_overwrite(out, PREDICTIONS, *TABLES, DRAWN)
    found = chain.from_iterable(map(find_media, sources))
    files = {Path(os.path.abspath(file)): file for file in found}  # noqa: PTH100
    if not files:
        raise InputError(f"There are no photos or videos in {', '.join(map(str, sources))}.")
    named = [Source(str(file), file) for file in files.values()]
    pairs = predictor.stream_pictures(named, conf, max_det, tile, every, drawn)
    videos = {str(file): video.probe(file) for file in files.values() if video.is_video(file)}
    total = len(files) - len(videos) + sum(-(-frames // every) for frames, _ in videos.values())
    stream: Iterator[Prediction] = (prediction for prediction, _ in pairs)
    if drawn:
        rates = {name: rate / every for name, (_, rate) in videos.items()}
        stream = _save_drawn(pairs, _drawn_names(files, out / DRAWN), rates, bool(tile))
    failed: list[Prediction] = []
    done = full = 0
    cap = max_det or (None if tile else Limits.max_det)

    def record(tables: list) -> Iterator[Prediction]:
        nonlocal done, full
        for prediction in tqdm(stream, total=total, unit="photo", disable=None, leave=False):
            entry = prediction.to_dict()
            for table in tables:
                table.add(entry)
            if prediction.error:
                failed.append(prediction)
            done += 1
            full += len(entry.get("detections", ())) == cap
            yield prediction

    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(closing(stream))  # type: ignore[type-var]
        opened = [stack.enter_context((out / n).open("x", newline="", **ENCODING)) for n in TABLES]
        tables = [
            kind(file, predictor.card, frames=bool(videos))
            for kind, file in zip(TABLES.values(), opened, strict=True)
        ]
        write_predictions(out, record(tables))
    for prediction in failed:
        logger.warning(prediction.error)
    if full:
        logger.warning(f"{counted(full, 'photo')} reached --max-det {cap}; raise it to count all.")
    if len(failed) == done:
        raise InputError("None of the photos could be read.")
    return failed


def _drawn_names(files: dict[Path, Path], folder: Path) -> dict[str, Path]:
    """The layout of the sources' folders, so that photos of one name each keep their picture."""
    root = os.path.commonpath([path.parent for path in files])
    names, taken = {}, set(files)
    for path, given in files.items():
        suffix = ".mp4" if video.is_video(path) else ".jpg"
        if path.suffix.lower() != suffix:
            while path in taken:  # added, not replaced: leaf.png may lie beside leaf.jpg
                path = path.with_name(path.name + suffix)
            taken.add(path)
        names[str(given)] = folder / path.relative_to(root)
    return names


def _save_drawn(
    pairs: Iterable[tuple[Prediction, Any]],
    names: dict[str, Path],
    rates: dict[str, float],
    full_size: bool,
) -> Iterator[Prediction]:
    def paint(pair: tuple[Prediction, Any]) -> tuple[Prediction, np.ndarray | None]:
        prediction, pixels = pair
        if prediction.error:
            return prediction, None
        image, file = draw(pixels, prediction), names[prediction.image]
        if prediction.frame is not None:
            return prediction, cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR)
        file.parent.mkdir(parents=True, exist_ok=True)
        image.save(file, "JPEG", quality=90)
        return prediction, None

    painted = map_ahead(paint, pairs, *((2, 2) if full_size else (cores(),)))
    for name, frames in groupby(painted, lambda pair: pair[0].image):
        writer = None
        try:
            for prediction, pixels in frames:
                if pixels is not None:
                    size = (pixels.shape[1], pixels.shape[0])
                    writer = writer or video.start_video(names[name], rates[name], size)
                    writer.write(pixels)
                yield prediction
        finally:
            if writer:
                writer.release()
