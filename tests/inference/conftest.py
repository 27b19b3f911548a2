import cv2
import numpy as np
import pytest

from mmplant.engine.card import ModelCard
from mmplant.inference.predictor import Predictor
from mmplant.inference.runtimes.base import Runtime
from mmplant.ops.nms import Detections


class PatchFinder(Runtime):
    """A perfect detector of red and blue patches, blind to those under `least` pixels wide."""

    name, least = "patches", 3
    card = ModelCard("patches", "detection", ["red", "=blue"], 128, {}, "mmplant")

    def run(self, inputs, sizes, limits):
        assert len({pixels.shape for pixels in inputs}) == 1 and len(inputs) <= self.batch
        return [self.find(pixels).take(slice(limits.max_det)) for pixels in inputs]

    def find(self, pixels):
        boxes, labels = [], []
        for label, channel in enumerate((2, 0)):
            mask = (pixels[..., channel] > 127).astype(np.uint8)
            for x, y, width, height, _ in cv2.connectedComponentsWithStats(mask)[2][1:]:
                if min(width, height) >= self.least:
                    boxes.append([x, y, x + width, y + height])
                    labels.append(label)
        scores = np.full(len(labels), 0.9, np.float32)
        return Detections(np.array(boxes, np.float32).reshape(-1, 4), scores, np.array(labels, int))


@pytest.fixture(scope="session")
def finder():
    """Makes a predictor that needs no network."""

    def finder(**settings):
        runtime = PatchFinder()
        vars(runtime).update(settings)
        return Predictor(runtime.card, runtime)

    return finder


@pytest.fixture(scope="session")
def patches():
    """Makes a black BGR photo of this (width, height) with red and blue xyxy patches."""

    def patches(size, red=(), blue=()):
        pixels = np.zeros((size[1], size[0], 3), np.uint8)
        for channel, boxes in ((2, red), (0, blue)):
            for x1, y1, x2, y2 in boxes:
                pixels[y1:y2, x1:x2, channel] = 255
        return pixels

    return patches
