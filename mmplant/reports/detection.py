"""A detector's part of the report."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmplant.data.dataset import Dataset, counted
from mmplant.data.files import relative
from mmplant.evaluation import errors
from mmplant.evaluation.bootstrap import detection_samples
from mmplant.evaluation.detection import MATCH_IOU
from mmplant.evaluation.matches import Matches
from mmplant.inference.scoring import Scored
from mmplant.reports import charts, curves, gallery
from mmplant.reports.figures import metric_name
from mmplant.reports.page import Page
from mmplant.reports.threshold import choose_threshold

_CONFS = np.arange(1, 201) / 200


class DetectionReport:
    headline: tuple[str, ...] = ("mAP50", "mAP50_95", "precision", "recall", "f1")

    def __init__(self, page: Page, scored: Scored, model: Path, run: Dataset | None) -> None:
        self.page, self.scored, self.model, self.run = page, scored, model, run
        self.photos, self.classes = scored.photos, scored.dataset.classes
        self.conf, self.all = scored.scorer.conf, np.ones((1, len(self.photos)))
        self.matches = Matches.of(self.photos, scored.found, len(self.classes))
        self.verdicts = [
            errors.judge(*pair, self.conf) for pair in zip(self.photos, scored.found, strict=True)
        ]
        self.rule = (
            f"Precision, recall and F1 count all boxes with a score from {self.conf}, "
            f"at IoU {MATCH_IOU}."
        )

    def samples(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        return detection_samples(self.matches, weights, self.conf)

    def add_sections(self) -> dict[str, Any]:
        """Returns the numbers behind them."""
        numbers = {
            "confusion_matrix": self._confusion(),
            "threshold": self._curves(),
            "errors": self._errors(),
            "sizes": self._sizes(),
            "scenes": self._scenes(),
        }
        self._gallery()
        return numbers

    def _confusion(self) -> list[list[int]]:
        counts = errors.confusion(self.photos, self.verdicts, len(self.classes))
        self.page.figure(
            "confusion-matrix",
            charts.confusion_matrix(counts, [*self.classes, "(background)"]),
            f"Each labelled box, and each detection from a score of {self.conf}, is counted once. "
            "A class's diagonal over its row is its recall, and over its column its precision.",
        )
        return counts.tolist()

    def _curves(self) -> dict[str, Any] | None:
        page, matches = self.page, self.matches
        present = {self.classes[i]: i for i in np.unique(matches.truth_labels)}
        if not present:
            return None
        page.section("Curves and threshold")
        precisions = matches.precisions(self.all)[0]
        by_class = {name: precisions[i] for name, i in present.items()}
        page.figure(
            "precision-recall",
            curves.precision_recall(by_class, np.nanmean(precisions, 0)),
            f"Precision against recall at IoU {MATCH_IOU}, with each class's AP in brackets.",
        )
        best, confs = choose_threshold(self.scored, matches, self.model, self.run), _CONFS
        by_class = {name: matches.f1_curve(confs, i) for name, i in present.items()}
        page.figure(
            "f1",
            curves.f1_curves(
                confs, by_class, matches.f1_curve(confs), best["conf"] if best else None
            ),
            "F1 against the lowest score that counts."
            + (" The dotted line is the best threshold on the validation photos." if best else ""),
        )
        if best:
            here = matches.f1_curve(np.array([best["conf"]]))[0]
            page.text(
                f"The best threshold is {best['conf']}, chosen on "
                f"{counted(best['photos'], 'validation photo')}, where it gives F1 "
                f"{best['f1']:.3f}. On the photos of this report it gives {here:.3f}, against "
                f"{self.scored.metrics['f1']:.3f} at {self.conf}. "
                f"To use it, add --conf {best['conf']}."
            )
        else:
            page.text("No threshold is chosen: that needs validation photos, and a hit on them.")
        return best

    def _errors(self) -> dict[str, int]:
        counts = errors.error_counts(self.verdicts)
        rules = "; ".join(f"{kind}, {rule}" for kind, rule in errors.FALSE_KINDS.items())
        self.page.section("Errors")
        self.page.figure(
            "errors",
            charts.bars(list(counts), {"boxes": list(counts.values())}, "Boxes"),
            f"Missed: a labelled box that no detection of its class hits at IoU {MATCH_IOU}. "
            f"A false detection is of the first kind that fits: {rules}.",
        )
        return counts

    def _sizes(self) -> dict[str, dict]:
        rows, rules = {}, []
        for name, matches in errors.by_size(self.matches, self.photos).items():
            low, high = errors.SIZES[name]
            rules.append(f"{low} to {high} px" if high < np.inf else f"from {low} px")
            rows[name] = self._scores(matches, self.all)
        self.page.section("Lesion size")
        self._breakdown(
            "sizes",
            rows,
            rules,
            "AP by the size of the box: the root of its area, with the photo scaled to a longer "
            f"side of {errors.SIZE_SIDE} px.",
        )
        return rows

    def _scenes(self) -> dict[str, dict]:
        brightness = np.array([p.brightness for p in self.scored.predictions], float)
        members = zip(errors.SCENES, errors.scene_members(self.photos, brightness), strict=True)
        rows = {
            name: {"photos": int(member.sum()), **self._scores(self.matches, member[None] * 1.0)}
            for name, member in {"all": self.all[0], **dict(members)}.items()
        }
        self.page.section("Scenes")
        self._breakdown(
            "scenes",
            rows,
            ["every photo", *errors.SCENES.values()],
            "AP by scene. A photo can be in several, and each mean is over the classes that the "
            "scene holds.",
        )
        return rows

    def _scores(self, matches: Matches, weights: np.ndarray) -> dict[str, Any]:
        instances, scores = (
            int(matches.instances(weights).sum()),
            matches.scores(weights, self.conf),
        )
        values = {name: float(scores[name][0]) if instances else None for name in self.headline}
        return {"instances": instances, **values}

    def _breakdown(
        self, name: str, rows: dict[str, dict], rules: Sequence[str], caption: str
    ) -> None:
        columns = list(next(iter(rows.values())))
        self.page.table(
            ["", "Rule", *(metric_name(key) for key in columns)],
            (
                [key, rule, *row.values()]
                for (key, row), rule in zip(rows.items(), rules, strict=True)
            ),
            text_columns=2,
        )
        if filled := {key: row for key, row in rows.items() if row["instances"]}:
            names = [f"{key} ({counted(row['instances'], 'box')})" for key, row in filled.items()]
            series = {
                metric_name(k): [row[k] for row in filled.values()] for k in self.headline[:2]
            }
            self.page.figure(name, charts.bars(names, series), caption)

    def _gallery(self) -> None:
        chosen = gallery.worst(self.photos, [verdict.mistakes for verdict in self.verdicts], 8)
        self.page.section("Worst mistakes")
        self.page.text(
            "The labels are on the left and the detections on the right. Red boxes are missed or "
            "false, and blue ones are right. The numbers are classes."
            if chosen
            else "The model makes no mistake on these photos."
        )
        gallery.add_gallery(self.page, map(self._picture, chosen), wide=True)

    def _picture(self, index: int) -> tuple[Any, str, str]:
        photo, verdict = self.photos[index], self.verdicts[index]
        kinds = Counter([errors.MISSED] * verdict.missed.sum() + verdict.kinds.tolist())
        shown = np.union1d(photo.labels, verdict.found.labels)
        return (
            gallery.side_by_side(photo, verdict),
            relative(photo.path, self.scored.dataset.root),
            ", ".join(f"{count} {kind}" for kind, count in kinds.items())
            + ". "
            + "; ".join(f"{i + 1}: {self.classes[i]}" for i in shown),
        )
