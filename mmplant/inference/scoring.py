"""`mmplant.test`: scores a model on labelled photos."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from mmplant.data.dataset import Dataset, Photo
from mmplant.data.splits import load_split, scoring_set
from mmplant.engine.runs import MARKER, METRICS, SPLIT, new_folder, write_metrics
from mmplant.errors import InputError
from mmplant.evaluation.classification import score_classification
from mmplant.evaluation.detection import DEFAULT_CONF, score_detections
from mmplant.inference.outputs import PREDICTIONS, refuse_to_overwrite, write_predictions
from mmplant.inference.prediction import Prediction
from mmplant.inference.predictor import PathLike, Predictor, load
from mmplant.ops.nms import Limits

logger = logging.getLogger("mmplant")


def test(
    model: PathLike,
    data: PathLike | None = None,
    *,
    split: str | Sequence[str] | None = None,
    out: PathLike | None = None,
    conf: float = DEFAULT_CONF,
    max_det: int = Limits.max_det,
    class_map: Mapping[str, str | None] | None = None,
    unlabelled: str = "skip",
    device: str | None = None,
    predictor: Predictor | None = None,
) -> dict[str, Any]:
    """Writes metrics.json and predictions.json, as `mmplant test` does, and returns the metrics.

    Args:
        data: By default, the dataset that the run was trained on.
        split: By default the test split, or else the validation split. Several count as one.
        out: By default, a new `test` folder in the run folder.
        conf: The score from which a box counts for precision, recall and F1.
        predictor: Runs in place of `load(model)`.
    """
    path = Path(model).expanduser()
    home = path if path.is_dir() else path.parent
    if out is not None:
        refuse_to_overwrite(Path(out), METRICS, PREDICTIONS)
    predictor = predictor or load(path, device)
    card, split_file = predictor.card, home / SPLIT if (home / SPLIT).exists() else None
    if split_file is None:
        logger.warning(
            f"{home} holds no {SPLIT}, so training photos cannot be recognised and left out."
        )
    if data is None and split_file is None:
        raise InputError("There is nothing to score. Give a dataset with --data.")
    root = Path(data).expanduser() if data else load_split(home / SPLIT).root
    names = [split] if isinstance(split, str) else split
    dataset = scoring_set(root, card.classes, names, split_file, class_map, unlabelled)
    if dataset.task != card.task:
        raise InputError(f"{root} is a {dataset.task} set, but {model} is a {card.task} model.")
    for line in (*dataset.problems, *dataset.notes):
        logger.info(line)

    photos = sorted(dataset.photos(), key=lambda photo: str(photo.path))
    stream = predictor.stream([photo.path for photo in photos], Limits.conf, max_det)
    predictions = list(tqdm(stream, total=len(photos), unit="photo", disable=None, leave=False))
    about = {"split": "+".join(dataset.splits), "photos": len(photos), "leaking": dataset.leaking}
    metrics = about | score(dataset, photos, predictions, conf, max_det)
    if predictor.writes:
        parent = home if (home / MARKER).exists() else Path("work_dirs")
        folder = Path(out) if out is not None else new_folder(parent, "test")
        write_predictions(folder, predictions)
        write_metrics(folder, metrics)
        logger.info(f"Wrote {METRICS} and {PREDICTIONS} to {folder}.")
    return metrics


def score(
    dataset: Dataset, photos: list[Photo], predictions: list[Prediction], conf: float, max_det: int
) -> dict[str, Any]:
    for prediction in predictions:
        if prediction.error:
            raise InputError(prediction.error)
    if dataset.task == "classification":
        labels = np.concatenate([photo.labels for photo in photos])
        probabilities = np.array([prediction.probabilities for prediction in predictions])
        return score_classification(labels, probabilities, dataset.classes)
    found = [p.found for p in predictions if p.found is not None]
    return score_detections(photos, found, dataset.classes, conf, max_det)
