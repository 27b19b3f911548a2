"""Where a detector goes wrong: by kind of error, by class, by size and by scene."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmplant.data.dataset import Photo
from mmplant.evaluation.detection import MATCH_IOU, Labelled, match
from mmplant.evaluation.matches import Matches
from mmplant.ops.boxes import pairwise_iou
from mmplant.ops.nms import Detections

NEAR_IOU = 0.1
RIGHT, MISSED = "right", "missed"
# A false box is of the first kind whose rule it meets.
FALSE_KINDS = {
    "duplicate": f"IoU ≥ {MATCH_IOU} with a labelled box of its class that a better box has hit",
    "wrong class": f"IoU ≥ {MATCH_IOU} with a labelled box of another class",
    "badly placed": f"IoU ≥ {NEAR_IOU} with some labelled box",
    "background": "near no labelled box",
}
SIZE_SIDE = 640
SIZES = {"tiny": (0, 16), "small": (16, 32), "medium": (32, 96), "large": (96, np.inf)}
DENSE, BRIGHT, DARK = 10, 150, 90
SCENES = {
    "dense": f"at least {DENSE} labelled boxes",
    "overlapping": f"two labelled boxes with IoU ≥ {NEAR_IOU}",
    "bright": f"mean grey level ≥ {BRIGHT} of 255",
    "dark": f"mean grey level ≤ {DARK} of 255",
}


class Verdict(NamedTuple):
    """One photo's boxes from the score threshold.

    Attributes:
        kinds: (D,) `RIGHT`, or one of `FALSE_KINDS`.
        missed: (G,) whether no box hits this labelled box.
        partners: (D,) the labelled box, of any class, that each one is paired with, or -1.
    """

    found: Detections
    kinds: np.ndarray
    missed: np.ndarray
    partners: np.ndarray

    @property
    def mistakes(self) -> int:
        return int(self.missed.sum() + (self.kinds != RIGHT).sum())


def judge(truth: Labelled, detections: Detections, conf: float) -> Verdict:
    found = detections.take(detections.scores >= conf)
    partners = match(truth, found)[:, 0]
    right, missed = partners >= 0, ~np.isin(np.arange(len(truth.labels)), partners)
    ious = pairwise_iou(found.boxes.astype(float), truth.boxes.astype(float))
    best = ious.max(1, initial=0)
    own = (ious * (found.labels[:, None] == truth.labels)).max(1, initial=0)
    rules = [right, own >= MATCH_IOU, best >= MATCH_IOU, best >= NEAR_IOU, np.ones_like(right)]
    kinds = np.array([RIGHT, *FALSE_KINDS])[np.argmax(rules, 0)]

    # Hits are paired first, so the diagonal is what precision and recall count.
    ious[right], ious[:, ~missed] = 0, 0
    for index in np.argsort(-found.scores, kind="stable"):
        if ious[index].max(initial=0) >= MATCH_IOU:
            partners[index] = ious[index].argmax()
            ious[:, partners[index]] = 0
    return Verdict(found, kinds, missed, partners)


def confusion(truths: Sequence[Labelled], verdicts: Sequence[Verdict], classes: int) -> np.ndarray:
    """(C + 1, C + 1) counts, labelled by predicted; the last of each is the background."""
    counts = np.zeros((classes + 1, classes + 1), int)
    for truth, (found, _, _, partners) in zip(truths, verdicts, strict=True):
        np.add.at(counts, (np.append(truth.labels, classes)[partners], found.labels), 1)
        np.add.at(counts[:, -1], np.delete(truth.labels, partners[partners >= 0]), 1)
    return counts


def error_counts(verdicts: Sequence[Verdict]) -> dict[str, int]:
    kinds = np.concatenate([verdict.kinds for verdict in verdicts])
    missed = sum(int(verdict.missed.sum()) for verdict in verdicts)
    return {MISSED: missed, **{kind: int((kinds == kind).sum()) for kind in FALSE_KINDS}}


def by_size(matches: Matches, photos: Sequence[Photo]) -> dict[str, Matches]:
    """A box's size is the root of its area, in a photo scaled to a longer side of `SIZE_SIDE`."""
    factors = np.array([SIZE_SIDE / max(photo.width, photo.height) for photo in photos])
    sides = [
        np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(1)) * factors[places]
        for boxes, places in (
            (matches.truth_boxes, matches.truth_photos),
            (matches.found.boxes, matches.photos),
        )
    ]
    return {
        name: matches.only(*((low <= side) & (side < high) for side in sides))
        for name, (low, high) in SIZES.items()
    }


def scene_members(truths: Sequence[Labelled], brightness: np.ndarray) -> np.ndarray:
    """(4, N) whether each photo meets the rule of each of `SCENES`, given its mean grey level."""
    dense = [len(truth.labels) >= DENSE for truth in truths]
    overlaps = (np.triu(pairwise_iou(truth.boxes, truth.boxes), 1) for truth in truths)
    overlapping = [(ious >= NEAR_IOU).any() for ious in overlaps]
    return np.array([dense, overlapping, brightness >= BRIGHT, brightness <= DARK])


def best_threshold(matches: Matches) -> tuple[float, float] | None:
    """The score, in hundredths, with the highest F1, and that F1. None if nothing is hit."""
    confs = np.arange(1, 100) / 100
    f1 = matches.f1_curve(confs)
    best = np.flatnonzero(f1 == f1.max())
    return (float(confs[best[len(best) // 2]]), float(f1.max())) if f1.any() else None
