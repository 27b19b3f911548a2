"""Every detection's match at COCO's ten IoUs, from which any subset or resample is scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_matrix

from mmplant.evaluation.detection import MATCH_IOU, Labelled, match
from mmplant.ops.nms import Detections

IOUS = np.linspace(MATCH_IOU, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Matches:
    """All D detections of a set, best first, and its G labelled boxes.

    Attributes:
        hits: (D, 10) the labelled box that each detection hits at each IoU, or -1.
        kept: (D, 10) whether the detection counts at all.
        truth_kept: (G,) whether the labelled box counts.
    """

    num_photos: int
    num_classes: int
    found: Detections
    photos: np.ndarray
    hits: np.ndarray
    kept: np.ndarray
    truth_boxes: np.ndarray
    truth_labels: np.ndarray
    truth_photos: np.ndarray
    truth_kept: np.ndarray

    @classmethod
    def of(
        cls, truths: Sequence[Labelled], found: Sequence[Detections], num_classes: int
    ) -> "Matches":
        counts, numbers = [len(truth.labels) for truth in truths], np.arange(len(truths))
        photos = np.repeat(numbers, [len(boxes.scores) for boxes in found])
        hits = np.concatenate([match(*p, IOUS) for p in zip(truths, found, strict=True)])
        hits = np.where(hits < 0, -1, hits + np.cumsum([0, *counts], dtype=np.int32)[photos, None])
        joined = Detections(*map(np.concatenate, zip(*found, strict=True)))
        order = np.argsort(-joined.scores, kind="stable")
        return cls(
            len(truths),
            num_classes,
            joined.take(order),
            photos[order],
            hits[order],
            np.ones(hits.shape, bool),
            np.concatenate([truth.boxes for truth in truths]),
            np.concatenate([truth.labels for truth in truths]),
            np.repeat(numbers, counts),
            np.ones(sum(counts), bool),
        )

    def only(self, truths: np.ndarray, detections: np.ndarray) -> "Matches":
        """Counts these labelled boxes, their hits, and the false boxes among these detections."""
        kept = np.where(self.hits < 0, detections[:, None], np.append(truths, False)[self.hits])
        return replace(self, kept=kept, truth_kept=truths)

    def instances(self, weights: np.ndarray) -> np.ndarray:
        """(R, C) labelled boxes, where photo n counts `weights[r, n]` times."""
        places = self.truth_labels[self.truth_kept], self.truth_photos[self.truth_kept]
        return self._sums(*places, self.num_classes, weights)

    def _sums(
        self, rows: np.ndarray, photos: np.ndarray, count: int, weights: np.ndarray
    ) -> np.ndarray:
        table = csr_matrix((np.ones(len(rows)), (rows, photos)), shape=(count, self.num_photos))
        return np.ascontiguousarray((table @ weights.T).T)

    def precisions(self, weights: np.ndarray, level: int = 0) -> np.ndarray:
        """COCO's (R, C, 101 recalls) precisions at `IOUS[level]`; NaN for a class with no boxes."""
        instances = self.instances(weights)
        curves = np.full((*instances.shape, len(RECALLS)), np.nan)
        kept, hits = self.kept[:, level].copy(), self.hits[:, level] >= 0
        for label in np.flatnonzero(instances.any(0)):
            members = np.flatnonzero(kept & (self.found.labels == label))
            photos, hit = self.photos[members], hits[members]
            # Precision peaks at hits, so the false boxes before each hit are summed in one step.
            seen = self._sums(np.cumsum(hit) - hit, photos, hit.sum() + 1, weights).cumsum(1)
            right = weights[:, photos[hit]].cumsum(1)
            precision = np.pad(right / np.maximum(seen[:, :-1], 1), ((0, 0), (0, 1)))
            envelope = np.maximum.accumulate(precision[:, ::-1], 1)[:, ::-1]
            for row in np.flatnonzero(instances[:, label]):
                reached = (right[row] / instances[row, label]).searchsorted(RECALLS)
                curves[row, label] = envelope[row, reached]
        return curves

    def scores(self, weights: np.ndarray, conf: float) -> dict[str, np.ndarray]:
        """The headline figures, each (R,), for (R, N) weights of the photos."""
        instances = self.instances(weights)
        classes = np.maximum((instances > 0).sum(1), 1)
        average = [
            np.nansum(self.precisions(weights, level).mean(2), 1) / classes
            for level in range(len(IOUS))
        ]
        sure = (self.found.scores >= conf) & self.kept[:, 0]
        wrong, right = self._sums(self.hits[sure, 0] >= 0, self.photos[sure], 2, weights).T
        return {
            "mAP50_95": np.mean(average, 0),
            "mAP50": average[0],
            "precision": right / np.maximum(right + wrong, 1),
            "recall": right / np.maximum(instances.sum(1), 1),
            "f1": 2 * right / np.maximum(right + wrong + instances.sum(1), 1),
        }

    def f1_curve(self, confs: np.ndarray, label: int | None = None) -> np.ndarray:
        """F1 at each score threshold, of one class or of all boxes together."""
        members = slice(None) if label is None else self.found.labels == label
        instances = len(self.truth_labels) if label is None else (self.truth_labels == label).sum()
        scores = self.found.scores[members]
        sure = np.searchsorted(-scores, -confs.astype(scores.dtype), "right")
        right = np.append(0, np.cumsum(self.hits[members, 0] >= 0))[sure]
        return 2 * right / np.maximum(sure + instances, 1)
