"""Our scores as MMEngine metrics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.evaluator import BaseMetric

from mmplant.evaluation.classification import score_classification
from mmplant.evaluation.detection import DEFAULT_CONF, Truth, score_detections
from mmplant.ops.nms import Detections, Limits
from mmplant.registry import METRICS


def arrays(instances: Any, *keys: str) -> list[np.ndarray]:
    """Fields of an `InstanceData`, or of its dict, as NumPy arrays."""
    fields = (instances[key] for key in keys)
    return [(x if isinstance(x, torch.Tensor) else x.tensor).cpu().numpy() for x in fields]


class SummaryMetric(BaseMetric):
    """Reports the `headline` figures, of which the first chooses the best checkpoint.

    Attributes:
        summary: All figures of the latest evaluation, on the first rank.
    """

    default_prefix = ""
    headline: tuple[str, ...]
    summary: dict[str, Any]

    def summarise(self, results: list) -> dict[str, Any]:
        raise NotImplementedError

    def compute_metrics(self, results: list) -> dict[str, float]:
        self.summary = self.summarise(results)
        return {key: self.summary[key] for key in self.headline if self.summary[key] is not None}


@METRICS.register_module()
class DetectionMetric(SummaryMetric):
    headline = ("mAP50_95", "mAP50", "precision", "recall", "f1")

    def __init__(self, conf: float = DEFAULT_CONF, max_det: int = Limits.max_det) -> None:
        super().__init__(collect_device="gpu")  # through the process group: no shared disk needed
        self.conf, self.max_det = conf, max_det

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            truth = arrays(sample["gt_instances"], "bboxes", "labels")
            found = arrays(sample["pred_instances"], "bboxes", "scores", "labels")
            self.results.append((sample["img_path"], truth, found))

    def summarise(self, results: list) -> dict[str, Any]:
        # In one order for any number of ranks, since ties in score are broken by it.
        results = sorted(results, key=lambda result: result[0])
        truths = [Truth(*truth) for _, truth, _ in results]
        found = [Detections(*found) for _, _, found in results]
        classes = self.dataset_meta["classes"]
        return score_detections(truths, found, classes, self.conf, self.max_det)


@METRICS.register_module()
class ClassificationMetric(SummaryMetric):
    headline = ("accuracy", "precision", "sensitivity", "specificity", "f1")

    def __init__(self) -> None:
        super().__init__(collect_device="gpu")

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        labels = torch.cat([sample["gt_label"] for sample in data_samples]).tolist()
        scores = torch.stack([sample["pred_score"] for sample in data_samples]).tolist()
        self.results += zip(labels, scores, strict=True)

    def summarise(self, results: list) -> dict[str, Any]:
        labels, scores = map(np.array, zip(*results, strict=True))
        return score_classification(labels, scores, self.dataset_meta["classes"])
