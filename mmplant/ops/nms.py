from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from mmplant.ops.boxes import xyxy_to_xywh

MAX_CANDIDATES = 30_000


class Detections(NamedTuple):
    """(N, 4) float32 xyxy boxes, (N,) float32 scores and (N,) int64 classes."""

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray

    def take(self, index: np.ndarray | slice) -> "Detections":
        return Detections(self.boxes[index], self.scores[index], self.labels[index])


@dataclass(frozen=True)
class Limits:
    """The lowest score, the overlap that suppresses a box, and the most boxes a photo."""

    conf: float = 0.001
    iou: float = 0.7
    max_det: int = 300

    @classmethod
    def from_test_cfg(cls, cfg: Mapping) -> "Limits":
        iou = cfg.get("nms", {}).get("iou_threshold", cls.iou)
        return cls(cfg.get("score_thr", cls.conf), iou, cfg.get("max_per_img", cls.max_det))


def nms(found: Detections, iou: float) -> Detections:
    """Greedy suppression within each class; none if `iou` is 1. The result is sorted by score."""
    if iou >= 1:
        return found.take(np.argsort(-found.scores, kind="stable"))
    # OpenCV takes arrays, though its stubs ask for lists.
    xywh: Any = xyxy_to_xywh(found.boxes)
    scores: Any = found.scores
    kept: list[int] = []
    for label in np.unique(found.labels):
        members = np.flatnonzero(found.labels == label)
        kept.extend(members[list(cv2.dnn.NMSBoxes(xywh[members], scores[members], 0, iou))])
    index = np.sort(np.array(kept, dtype=np.int64))
    return found.take(index[np.argsort(-found.scores[index], kind="stable")])


def select_detections(boxes: np.ndarray, scores: np.ndarray, limits: Limits) -> Detections:
    """One photo's (A, 4) boxes and (A, C) scores to its detections, best first."""
    flat = scores.ravel()
    passing = np.flatnonzero(flat >= limits.conf)
    values = flat[passing]
    # A box is only ever suppressed by a better one, so the best few candidates give the exact
    # answer as soon as enough of them survive.
    count = 2 * limits.max_det
    while True:
        best = passing
        if count < len(passing):
            best = np.sort(passing[np.argpartition(-values, count)[:count]])
        anchors, labels = np.divmod(best, scores.shape[1])
        found = nms(Detections(boxes[anchors], flat[best], labels), limits.iou)
        if len(found.scores) >= limits.max_det or count >= min(len(passing), MAX_CANDIDATES):
            return found.take(slice(limits.max_det))
        count *= 3
