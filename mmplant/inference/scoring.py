"""Scores a model on labelled photos. `mmplant.test` adds the report."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from mmplant.data.classes import ClassMap, class_counts, find_class_map
from mmplant.data.dataset import Dataset, Photo
from mmplant.data.photos import read_photo
from mmplant.data.scoring import scoring_set
from mmplant.data.split_file import parse_split
from mmplant.engine.runs import MARKER, METRICS, SPLIT, new_folder, write_metrics
from mmplant.errors import InputError
from mmplant.evaluation.classification import score_classification
from mmplant.evaluation.corruptions import CORRUPTIONS, corrupt
from mmplant.evaluation.detection import DEFAULT_CONF, score_detections
from mmplant.inference.outputs import PREDICTIONS, refuse_to_overwrite, write_predictions
from mmplant.inference.prediction import Prediction
from mmplant.inference.predictor import PathLike, Predictor, load
from mmplant.ops.nms import Detections, Limits

logger = logging.getLogger("mmplant")


class Ranks(NamedTuple):
    """Each process predicts its share of the photos, and all get the whole result."""

    rank: int = 0
    number: int = 1
    gather: Callable[[list], list[list]] = lambda share: [share]

    def share(self, items: list) -> list:
        return items[self.rank :: self.number]

    def join(self, share: list) -> list:
        shares = self.gather(share)
        return [shares[i % self.number][i // self.number] for i in range(sum(map(len, shares)))]


@dataclass(frozen=True)
class Scorer:
    """A model and the settings that it is scored with."""

    predictor: Predictor
    conf: float = DEFAULT_CONF
    max_det: int | None = None
    tile: bool | int = False
    device: str | None = None
    ranks: Ranks = Ranks()  # noqa: RUF009

    def score(self, dataset: Dataset) -> "Scored":
        photos = sorted(dataset.photos(), key=lambda photo: str(photo.path))
        predictions = self._predict(photos, None, "scoring")
        about = dict(split="+".join(dataset.splits), photos=len(photos), leaking=dataset.leaking)
        metrics = about | score(dataset, photos, predictions, self.conf)
        return Scored(self, dataset, photos, predictions, metrics)

    def _predict(
        self, photos: list[Photo], change: Callable[[Photo], np.ndarray] | None, task: str
    ) -> list[Prediction]:
        mine = self.ranks.share(photos)
        sources: Iterable = map(change, mine) if change else [photo.path for photo in mine]
        stream = self.predictor.stream(sources, Limits.conf, self.max_det, self.tile)
        bar = tqdm(stream, task, len(mine), leave=False, disable=None, unit="photo")
        return self.ranks.join(list(bar))

    def under(self, scored: "Scored", kind: str, level: float) -> dict[str, float]:
        """The headline figures on corrupted photos."""

        def corrupted(photo: Photo) -> np.ndarray:
            # At the size that the model sees, so that a grade means the same for every camera.
            read = read_photo if self.tile else self.predictor.card.sizing.read
            return corrupt(read(photo.path)[0], kind, level, seeds[photo])

        seeds = {photo: index for index, photo in enumerate(scored.photos)}
        predictions = self._predict(scored.photos, corrupted, f"{kind} {level}")
        predictions = list(map(_at_full_size, predictions, scored.photos))
        metrics = score(scored.dataset, scored.photos, predictions, self.conf)
        return {key: x for key, x in metrics.items() if isinstance(x, float) and key != "conf"}


@dataclass
class Scored:
    """All that a report needs.

    Attributes:
        folder: Where the results were written; None on all but the first rank.
    """

    scorer: Scorer
    dataset: Dataset
    photos: list[Photo]
    predictions: list[Prediction]
    metrics: dict[str, Any]
    folder: Path | None = None

    @property
    def found(self) -> list[Detections]:
        return [p.found for p in self.predictions if p.found is not None]


def _at_full_size(prediction: Prediction, photo: Photo) -> Prediction:
    if (found := prediction.found) is None:
        return prediction
    factors = np.tile([photo.width / prediction.width, photo.height / prediction.height], 2)
    return replace(prediction, found=found._replace(boxes=found.boxes * factors.astype(np.float32)))


def home_of(model: PathLike) -> Path:
    """The folder that holds the model, and its split.json if it has one."""
    path = Path(model).expanduser()
    return path if path.is_dir() else path.parent


def evaluate(
    model: PathLike,
    data: PathLike | None = None,
    *,
    split: str | Sequence[str] | None = None,
    out: PathLike | None = None,
    conf: float = DEFAULT_CONF,
    max_det: int | None = None,
    class_map: ClassMap | PathLike | None = None,
    unlabelled: str = "skip",
    robustness: bool = False,
    tile: bool | int = False,
    device: str | None = None,
    runtime: str | None = None,
    predictor: Predictor | None = None,
    ranks: Ranks = Ranks(),  # noqa: B008
) -> Scored:
    """Writes metrics.json and predictions.json. `mmplant.test` describes the options.

    Args:
        predictor: Runs in place of `load(model)`.
    """
    home, out = home_of(model), None if out is None else Path(out).expanduser()
    if not (0 <= conf <= 1 and (max_det is None or max_det >= 1)):
        raise InputError("--conf is a score from 0 to 1, and --max-det is at least 1.")
    if out is not None:
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file. Name a folder for --out.")
        refuse_to_overwrite(out, METRICS, PREDICTIONS)
    class_map = find_class_map(class_map)
    predictor = predictor or load(model, device, runtime)
    card, split_file = predictor.card, home / SPLIT if (home / SPLIT).exists() else None
    run = parse_split(split_file) if split_file else None
    root = Path(data).expanduser() if data else run.root / run.source if run else None
    if root is None:
        raise InputError("There is nothing to score. Give a dataset with --data.")
    names = [split] if isinstance(split, str) else split
    dataset = scoring_set(
        root, card.classes, names, split_file, class_map, unlabelled, card.trained
    )
    if dataset.task != card.task:
        raise InputError(f"{root} is a {dataset.task} set, but {model} is a {card.task} model.")
    dataset.notes += _class_notes(dataset, run)
    for line in (*dataset.problems, *dataset.notes):
        logger.info(line)

    scorer = Scorer(predictor, conf, max_det, tile, device, ranks)
    scored = scorer.score(dataset)
    scored.metrics["notes"] = dataset.notes
    if robustness:
        scored.metrics["robustness"] = {
            kind: [dict(level=x, unit=unit, **scorer.under(scored, kind, x)) for x in levels]
            for kind, (_, unit, levels) in CORRUPTIONS.items()
        }
    if ranks.rank == 0:
        parent = home if (home / MARKER).exists() else Path("work_dirs")
        scored.folder = out or new_folder(parent, "test")
        write_predictions(scored.folder, scored.predictions)
        write_metrics(scored.folder, scored.metrics)
        logger.info(f"Wrote {METRICS} and {PREDICTIONS} to {scored.folder}.")
    return scored


def test(model: PathLike, data: PathLike | None = None, **options: Any) -> dict[str, Any]:
    """The metrics of `evaluate`."""
    return evaluate(model, data, **options).metrics


def _class_notes(dataset: Dataset, run: Dataset | None) -> Iterable[str]:
    counts = dict(zip(dataset.classes, class_counts(dataset).sum(0), strict=True))
    if absent := [name for name, count in counts.items() if not count]:
        yield (
            f"Left out of the means over classes, with no label in these photos: "
            f"{', '.join(map(repr, absent))}. A prediction of one counts as false."
        )
    if run is not None:
        learned = {run.classes[i] for photo in run.splits["train"] for i in photo.labels}
        unseen = [name for name in run.classes if counts.get(name) and name not in learned]
        if unseen:
            yield f"Scored, though the run had no training label: {', '.join(map(repr, unseen))}."


def score(
    dataset: Dataset, photos: list[Photo], predictions: list[Prediction], conf: float
) -> dict[str, Any]:
    for prediction in predictions:
        if prediction.error:
            raise InputError(prediction.error)
    if dataset.task == "classification":
        labels = np.concatenate([photo.labels for photo in photos])
        probabilities = np.array([prediction.probabilities for prediction in predictions])
        return score_classification(labels, probabilities, dataset.classes)
    found = [p.found for p in predictions if p.found is not None]
    most = max(len(boxes.scores) for boxes in found)  # the predictor has applied the cap
    return score_detections(photos, found, dataset.classes, conf, max(most, 1))
