import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mmplant.evaluation.detection import Truth, score_detections
from mmplant.ops.boxes import xyxy_to_xywh
from mmplant.ops.nms import Detections

CLASSES = ["a", "b", "c"]


def truth(*rows):
    table = np.float32(rows).reshape(-1, 5)
    return Truth(table[:, :4], table[:, 4].astype(int))


def found(*rows):
    table = np.float32(rows).reshape(-1, 6)
    return Detections(table[:, :4], table[:, 5], table[:, 4].astype(int))


def pycocotools_ap(truths, detections):
    def rows(photos):
        return [
            dict(image_id=photo, category_id=int(item.labels[i]), bbox=box, area=1, iscrowd=0)
            | ({"score": float(item.scores[i])} if isinstance(item, Detections) else {})
            for photo, item in enumerate(photos)
            for i, box in enumerate(xyxy_to_xywh(item.boxes).tolist())
        ]

    coco = COCO()
    coco.dataset = dict(
        info={},
        images=[dict(id=photo) for photo in range(len(truths))],
        categories=[dict(id=label) for label in range(3)],
        annotations=[dict(row, id=number) for number, row in enumerate(rows(truths), 1)],
    )
    coco.createIndex()
    evaluator = COCOeval(coco, coco.loadRes(rows(detections)), "bbox")
    evaluator.params.maxDets = [300]
    evaluator.evaluate()
    evaluator.accumulate()
    precision = evaluator.eval["precision"][..., 0, 0]
    return precision[0][precision[0] >= 0].mean(), precision[precision >= 0].mean()


@pytest.mark.parametrize("most", [4, 30, 250])
def test_agrees_with_pycocotools(most):
    rng, truths, detections = np.random.default_rng(most), [], []
    for count in [0, most, *rng.integers(0, most, 4)]:
        corners = rng.uniform(0, 600, (count + 20, 2))
        boxes = np.float32(np.hstack([corners, corners + rng.uniform(20, 40, corners.shape)]))
        labels = rng.integers(2, size=count + 20)
        truths.append(Truth(boxes[:count], labels[:count]))
        guesses = np.where(rng.random(count + 20) < 0.8, labels, 2)
        jitter = np.float32(rng.normal(0, 2, boxes.shape))
        detections.append(Detections(boxes + jitter, np.float32(rng.random(count + 20)), guesses))
    ours = score_detections(truths, detections, CLASSES)
    assert 0.05 < ours["mAP50"] < 0.95
    expected = pycocotools_ap(truths, detections)
    assert (ours["mAP50"], ours["mAP50_95"]) == pytest.approx(expected, abs=1e-6)


def test_counts_worked_out_by_hand():
    truths = [truth([0, 0, 10, 10, 0], [20, 20, 30, 30, 0], [40, 40, 50, 50, 1]), truth()]
    hit, duplicate = [0, 0, 10, 10, 0, 0.9], [1, 0, 10, 10, 0, 0.8]
    unsure, wrong_class = [20, 20, 30, 30, 0, 0.2], [40, 40, 50, 50, 0, 0.7]
    detections = [found(hit, duplicate, unsure, wrong_class), found([0, 0, 9, 9, 2, 0.5])]
    scores = score_detections(truths, detections, CLASSES)
    assert [scores[key] for key in ("precision", "recall", "f1")] == [1 / 4, 1 / 3, 2 / 7]
    assert scores["per_class"]["a"]["recall"] == 0.5
    assert scores["per_class"]["c"]["mAP50"] is None
    assert scores["mAP50"] == pytest.approx((51 + 50 * 0.5) / 101 / 2)


def test_every_box_of_a_dense_photo_counts():
    rows = [[20 * i, 0, 20 * i + 10, 10, 0] for i in range(400)]
    perfect = [truth(*rows)], [found(*[[*row, 0.9] for row in rows])], CLASSES
    assert score_detections(*perfect, max_det=400)["mAP50_95"] == pytest.approx(1)
    assert score_detections(*perfect)["mAP50_95"] == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize(
    ("labelled", "predicted"),
    [(truth([0, 0, 9, 9, 0]), found()), (truth(), found([0, 0, 9, 9, 0, 1])), (truth(), found())],
)
def test_nothing_to_match_scores_zero(labelled, predicted):
    scores = score_detections([labelled], [predicted], CLASSES)
    assert [scores[key] for key in ("mAP50", "mAP50_95", "precision", "recall", "f1")] == [0] * 5
