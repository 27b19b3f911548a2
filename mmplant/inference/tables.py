"""The entries of predictions.json as CSV files that are safe to open in a spreadsheet."""

import csv
from collections import Counter
from collections.abc import Iterable
from typing import Any, TextIO

import numpy as np

from mmplant.data.files import spreadsheet_text
from mmplant.engine.card import ModelCard

TABLE, SUMMARY = "predictions.csv", "summary.csv"
# With a byte-order mark, Excel reads names in any script.
ENCODING: dict[str, Any] = dict(encoding="utf-8-sig", errors="replace")
_STRIPS = 256


def covered_area(boxes: np.ndarray) -> float:
    """The area under (N, 4) xyxy boxes, counting overlaps once."""
    boxes = boxes[np.argsort(boxes[:, 1])].astype(np.float64)
    edges, area = np.unique(boxes[:, ::2]), 0.0
    # Between neighbouring edges, boxes are intervals. A few such strips at a time fit in memory.
    for start in range(0, len(edges) - 1, _STRIPS):
        x = edges[start : start + _STRIPS + 1]
        left, top, right, bottom = boxes[(boxes[:, 0] < x[-1]) & (boxes[:, 2] > x[0])].T
        ends = np.where((left <= x[:-1, None]) & (right >= x[1:, None]), bottom, -np.inf)
        reached = np.maximum.accumulate(np.insert(ends, 0, -np.inf, axis=1), axis=1)[:, :-1]
        area += float((ends - np.maximum(top, reached)).clip(min=0).sum(1) @ np.diff(x))
    return area


class Table:
    """predictions.csv: a row for each box, and for each photo that has none."""

    def __init__(self, file: TextIO, card: ModelCard, frames: bool = False) -> None:
        self._writer, self._card = csv.writer(file), card
        self._detects = card.task == "detection"
        self._keys = ["image", "frame", "time"] if frames else ["image"]
        self._write([*self._keys, *self._columns(), "error"])

    def _write(self, cells: Iterable[Any]) -> None:
        self._writer.writerow(map(spreadsheet_text, cells))

    def add(self, entry: dict[str, Any]) -> None:
        rows = [] if "error" in entry else self._rows(entry)
        for row in rows or [[None] * len(self._columns())]:
            self._write([*map(entry.get, self._keys), *row, entry.get("error")])

    def _columns(self) -> list[str]:
        return ["label", "score", *(["x1", "y1", "x2", "y2"] if self._detects else [])]

    def _rows(self, entry: dict[str, Any]) -> list[list]:
        return [
            [item["label"], round(item["score"], 6), *(round(x, 1) for x in item.get("box", ()))]
            for item in entry.get("detections", [entry])
        ]


class Summary(Table):
    """summary.csv: a row for each photo, with a count or a probability for each class."""

    def _columns(self) -> list[str]:
        own = ["boxes", "share_under_boxes"] if self._detects else ["label", "score"]
        taken = {*self._keys, *own, "error"}
        return own + [f"{name} (class)" if name in taken else name for name in self._card.classes]

    def _rows(self, entry: dict[str, Any]) -> list[list]:
        if not self._detects:
            scores = [round(entry["scores"][name], 6) for name in self._card.classes]
            return [[entry["label"], round(entry["score"], 6), *scores]]
        found = entry["detections"]
        counts = Counter(item["label"] for item in found)
        area = covered_area(np.array([item["box"] for item in found], float).reshape(-1, 4))
        share = round(area / (entry["width"] * entry["height"]), 6)
        return [[len(found), share, *(counts[name] for name in self._card.classes)]]


TABLES: dict[str, type[Table]] = {TABLE: Table, SUMMARY: Summary}
