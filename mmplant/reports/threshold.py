"""A detector's best confidence threshold, which only validation photos may choose."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmplant.data.dataset import Dataset
from mmplant.data.scoring import scoring_set
from mmplant.engine.runs import BEST
from mmplant.errors import InputError
from mmplant.evaluation.errors import best_threshold
from mmplant.evaluation.matches import Matches
from mmplant.inference.scoring import Ranks, Scored, home_of
from mmplant.reports.files import NUMBERS

MOST_PHOTOS = 200  # that a report predicts for this alone


def choose_threshold(
    scored: Scored, matches: Matches, model: Path, run: Dataset | None
) -> dict[str, Any] | None:
    """Its `conf`, and the `f1` that it gives on so many validation `photos`."""
    scorer, weights = scored.scorer, model / BEST if model.is_dir() else model
    about = {
        "weights": hashlib.sha256(weights.read_bytes()).hexdigest() if weights.is_file() else None,
        "max_det": scorer.max_det,
        "tile": scorer.tile,
    }
    if list(scored.dataset.splits) != ["val"]:
        stored = _stored(home_of(model) / NUMBERS)
        if about["weights"] and about.items() <= stored.items():
            return stored
        try:
            dataset = run or scoring_set(scored.dataset.root, scored.dataset.classes, ["val"])
            photos = dataset.splits["val"]
            spread = photos[:: -(-len(photos) // MOST_PHOTOS)]
            scored = replace(scorer, ranks=Ranks()).score(replace(dataset, splits={"val": spread}))
        except InputError:  # there are no validation photos, or they have moved
            return None
        matches = Matches.of(scored.photos, scored.found, len(dataset.classes))
    best = best_threshold(matches)
    return best and dict(about, conf=best[0], f1=best[1], photos=len(scored.photos))


def _stored(file: Path) -> dict[str, Any]:
    """What the report of the training run chose."""
    return (json.loads(file.read_bytes()).get("threshold") if file.exists() else None) or {}
