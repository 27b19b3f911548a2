import cv2
import numpy as np

from mmplant.registry import TRANSFORMS

_LEVELS = np.arange(256)


@TRANSFORMS.register_module()
class RandomHSV:
    """Turns the hue by up to `hue` of a full circle, and scales saturation and value."""

    def __init__(self, hue: float = 0.015, saturation: float = 0.7, value: float = 0.4) -> None:
        self.ranges = np.array([hue, saturation, value])

    def __call__(self, results: dict) -> dict:
        hue, saturation, value = np.random.uniform(-1, 1, 3) * self.ranges
        # OpenCV's hue runs to 180.
        channels = [
            (_LEVELS + round(180 * hue)) % 180,
            _LEVELS * (1 + saturation),
            _LEVELS * (1 + value),
        ]
        table = np.stack(channels, -1).round().clip(0, 255).astype(np.uint8)[None]
        hsv = cv2.cvtColor(results["img"], cv2.COLOR_BGR2HSV)
        results["img"] = cv2.cvtColor(cv2.LUT(hsv, table, hsv), cv2.COLOR_HSV2BGR, hsv)
        return results
