"""COCO's average precision, and precision, recall and F1 from raw counts."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import hotcoco
import numpy as np
from numpy.typing import ArrayLike

from mmplant.ops.boxes import pairwise_iou, xyxy_to_xywh
from mmplant.ops.nms import Detections, Limits

DEFAULT_CONF = 0.25
MATCH_IOU = 0.5


class Labelled(Protocol):
    @property
    def boxes(self) -> np.ndarray: ...
    @property
    def labels(self) -> np.ndarray: ...


class Truth(NamedTuple):
    boxes: np.ndarray
    labels: np.ndarray


def match(truth: Labelled, found: Detections, levels: ArrayLike = (MATCH_IOU,)) -> np.ndarray:
    """(detections, levels): the labelled box that each detection hits at each IoU, or -1.

    As in COCO, the best score goes first, and takes the free box of its class that fits best.
    """
    levels = np.asarray(levels)
    ious = pairwise_iou(found.boxes.astype(float), truth.boxes.astype(float))
    ious[(ious < levels.min()) | (found.labels[:, None] != truth.labels)] = 0
    hits = np.full((len(found.scores), len(levels)), -1, np.int32)
    free, rows = np.ones((len(levels), len(truth.labels))), np.arange(len(levels))
    order = np.argsort(-found.scores, kind="stable")
    for index in order[ious[order].any(1)]:
        offered = free * ious[index]
        best = offered.argmax(1)
        taken = offered[rows, best] >= levels
        hits[index, taken] = best[taken]
        free[taken, best[taken]] = 0
    return hits


def precision_curves(
    truths: Sequence[Labelled], found: Sequence[Detections], num_classes: int, max_det: int
) -> np.ndarray:
    """COCO's (10 IoUs, 101 recalls, classes) precisions; NaN for a class with no boxes."""
    annotations: list[dict] = []
    for photo, truth in enumerate(truths):
        for box, label in zip(
            xyxy_to_xywh(truth.boxes).tolist(), truth.labels.tolist(), strict=True
        ):
            # Our own ids, from 1: COCO's tools take a match with id 0 for no match.
            ids = dict(id=len(annotations) + 1, image_id=photo, category_id=label)
            annotations.append(dict(ids, bbox=box, area=box[2] * box[3], iscrowd=0))
    labelled = hotcoco.COCO(
        dict(
            images=[dict(id=photo, width=0, height=0) for photo in range(len(truths))],
            categories=[dict(id=label, name=str(label)) for label in range(num_classes)],
            annotations=annotations,
        )
    )
    rows = [
        np.column_stack([np.full(len(scores), photo), xyxy_to_xywh(boxes), scores, labels])
        for photo, (boxes, scores, labels) in enumerate(found)
    ]
    evaluator: Any = hotcoco.COCOeval(labelled, labelled.load_res(np.concatenate(rows)), "bbox")
    evaluator.params.maxDets = [max_det]
    evaluator.params.areaRng, evaluator.params.areaRngLbl = [[0, 1e12]], ["all"]
    evaluator.evaluate()
    evaluator.accumulate()
    curves = np.asarray(evaluator.eval["precision"])[..., 0, 0]
    return np.where(curves < 0, np.nan, curves)


def _rates(hits: int, detections: int, instances: int) -> dict[str, float]:
    return {
        "precision": hits / max(detections, 1),
        "recall": hits / max(instances, 1),
        "f1": 2 * hits / max(detections + instances, 1),
    }


def score_detections(
    truths: Sequence[Labelled],
    found: Sequence[Detections],
    classes: Sequence[str],
    conf: float = DEFAULT_CONF,
    max_det: int = Limits.max_det,
) -> dict[str, Any]:
    """The contents of metrics.json. A class with no labelled box has no AP and is not averaged."""
    counts = np.zeros((3, len(classes)), dtype=int)
    for truth, detections in zip(truths, found, strict=True):
        sure = detections.take(detections.scores >= conf)
        hit = sure.labels[match(truth, sure)[:, 0] >= 0]
        counts += [np.bincount(x, minlength=len(classes)) for x in (hit, sure.labels, truth.labels)]
    average = precision_curves(truths, found, len(classes), max_det).mean(1)
    labelled = average[:, counts[2] > 0] if counts[2].any() else np.zeros((1, 1))
    return {
        "mAP50_95": float(labelled.mean()),
        "mAP50": float(labelled[0].mean()),
        **_rates(*counts.sum(1).tolist()),
        "conf": conf,
        "per_class": {
            name: {
                "instances": instances,
                "detections": detections,
                "hits": hits,
                **_rates(hits, detections, instances),
                "mAP50": float(ap[0]) if instances else None,
                "mAP50_95": float(ap.mean()) if instances else None,
            }
            for name, (hits, detections, instances), ap in zip(
                classes, counts.T.tolist(), average.T, strict=True
            )
        },
    }
