from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmplant.ops.nms import Detections


@dataclass(frozen=True)
class Prediction:
    """What a model says of one photo, in pixels of the upright photo.

    Attributes:
        found: A detector's boxes, best first.
        probabilities: A classifier's (C,) probabilities.
        error: Why the photo could not be read.
        frame: Its number from 0, if it comes from a video.
        time: That frame's time in seconds.
        brightness: The photo's mean grey level, from 0 to 255.
    """

    image: str
    classes: Sequence[str] = ()
    width: int = 0
    height: int = 0
    found: Detections | None = None
    probabilities: np.ndarray | None = None
    error: str | None = None
    frame: int | None = None
    time: float | None = None
    brightness: float | None = None

    @property
    def detections(self) -> list[dict[str, Any]]:
        """Each box as `label`, `score` and `box` (x1, y1, x2, y2)."""
        rows = zip(*(column.tolist() for column in self.found or ()), strict=True)
        return [dict(label=self.classes[label], score=score, box=box) for box, score, label in rows]

    def to_dict(self) -> dict[str, Any]:
        """Its entry in predictions.json."""
        entry: dict[str, Any] = dict(image=self.image)
        if self.frame is not None:
            entry.update(frame=self.frame, time=self.time)
        if self.error is not None:
            return dict(entry, error=self.error)
        if self.probabilities is None:
            return dict(entry, width=self.width, height=self.height, detections=self.detections)
        scores = dict(zip(self.classes, self.probabilities.tolist(), strict=True))
        label = self.classes[int(self.probabilities.argmax())]
        return dict(entry, label=label, score=scores[label], scores=scores)
