"""A classifier's part of the report."""

from pathlib import Path
from typing import Any

import numpy as np

from mmplant.data.dataset import Dataset, counted
from mmplant.data.files import relative
from mmplant.engine.runs import BEST
from mmplant.errors import InputError
from mmplant.evaluation.bootstrap import CLASSIFICATION, classification_samples
from mmplant.evaluation.confidence import calibration, even_sample
from mmplant.inference.scoring import Scored
from mmplant.reports import charts, gallery
from mmplant.reports.page import Page

_MOST_POINTS = 300  # each costs one more pass through the network


class ClassificationReport:
    headline: tuple[str, ...] = CLASSIFICATION
    rule = "All but accuracy take one class against the rest, and are means over the classes."

    def __init__(self, page: Page, scored: Scored, model: Path, run: Dataset | None) -> None:
        self.page, self.scored, self.model = page, scored, model
        self.photos, self.classes = scored.photos, scored.dataset.classes
        self.labels = np.concatenate([photo.labels for photo in self.photos])
        self.probabilities = np.array([p.probabilities for p in scored.predictions])
        self.own = self.probabilities[np.arange(len(self.labels)), self.labels]

    def samples(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        return classification_samples(self.labels, self.probabilities, weights)

    def add_sections(self) -> dict[str, Any]:
        """Returns the numbers behind them."""
        page, counts = self.page, self.scored.metrics["confusion_matrix"]
        page.figure(
            "confusion-matrix",
            charts.confusion_matrix(np.array(counts), self.classes),
            "Photos by their label and their prediction. The shade is the share of the row.",
        )
        page.section("Confidence")
        by_class = {self.classes[i]: self.own[self.labels == i] for i in np.unique(self.labels)}
        page.figure(
            "confidence",
            charts.violins(by_class),
            "The probability that each photo's labelled class gets. The bar is the median.",
        )
        bins = calibration(self.labels, self.probabilities)
        page.figure(
            "calibration",
            charts.reliability(bins),
            "Accuracy against confidence, in ten bins. Below the diagonal, the model is surer "
            f"than it should be. The expected calibration error is {bins.error:.3f}.",
        )
        self._features()
        self._gallery()
        return {"confusion_matrix": counts, "calibration_error": bins.error}

    def _features(self) -> None:
        shown = even_sample(self.labels, _MOST_POINTS)
        if network := self._network():
            features = network.features([self.photos[index].path for index in shown])
            prototypes, what = network.prototypes, f"{features.shape[1]:,} features"
        else:
            logs = np.log(self.probabilities[shown].clip(1e-12))
            features, prototypes = logs - logs.mean(1, keepdims=True), None
            what = "log-probabilities (this model's file does not give its features)"
        self.page.section("Features")
        self.page.figure(
            "features",
            charts.feature_map(features, self.labels[shown], self.classes, prototypes),
            f"The first two principal components of the {what} of {counted(len(shown), 'photo')}, "
            "by labelled class. The axes give each one's share of the variance.",
        )

    def _network(self) -> Any:
        if not ((self.model / BEST).exists() or self.model.suffix == ".pth"):
            return None  # an export, whose test must not need torch
        from mmplant.explain.network import Network

        try:
            return Network(self.model, self.scored.scorer.device)
        except InputError:  # a checkpoint that only its config describes
            return None

    def _gallery(self) -> None:
        # By how far the prediction is ahead of the label; a tie that was lost still counts.
        wrong = self.probabilities.argmax(1) != self.labels
        chosen = gallery.worst(self.photos, wrong * (1 + self.probabilities.max(1) - self.own), 12)
        self.page.section("Worst mistakes")
        self.page.text(
            "The surest mistakes come first. Some may be mistakes in the labels."
            if chosen
            else "The model makes no mistake on these photos."
        )
        gallery.add_gallery(self.page, map(self._picture, chosen), wide=False)

    def _picture(self, index: int) -> tuple[Any, str, str]:
        photo, best = self.photos[index], self.probabilities[index].argmax()
        return (
            gallery.thumbnail(photo, 360),
            relative(photo.path, self.scored.dataset.root),
            f"Labelled {self.classes[self.labels[index]]} ({self.own[index]:.2f}); "
            f"predicted {self.classes[best]} ({self.probabilities[index, best]:.2f}).",
        )
