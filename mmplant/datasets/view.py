import cv2
import numpy as np

from mmplant.registry import TRANSFORMS


@TRANSFORMS.register_module()
class RandomView:
    """Flips, quarter turns, a shift and a zoom in one warp, for a square photo with no boxes.

    The photo is mirrored at its edges, so no view has a blank border.

    Args:
        translate: The largest shift, as a share of the side.
        scale: A zoomed photo is scaled by 1 / (1 + scale) to 1 + scale.
        zoom: The chance of a zoom. Other views move by whole pixels, and so stay as sharp as
            the photos that the model will be asked about.
    """

    def __init__(self, translate: float = 0.125, scale: float = 0.3, zoom: float = 0.5) -> None:
        self.translate, self.scale, self.zoom = translate, scale, zoom

    def __call__(self, results: dict) -> dict:
        side = len(results["img"])
        flip_x, flip_y, transpose, zoom = np.random.random(4) < (0.5, 0.5, 0.5, self.zoom)
        linear = np.diag([-1.0 if flip_x else 1.0, -1.0 if flip_y else 1.0])
        if transpose:
            linear = linear[::-1]
        if zoom:
            linear = linear * (1 + self.scale) ** np.random.uniform(-1, 1)
        shift = (np.random.uniform(-self.translate, self.translate, 2) * side).round()
        matrix = np.column_stack([linear, (side - 1) / 2 * (1 - linear.sum(1)) + shift])
        results["img"] = cv2.warpAffine(
            results["img"],
            matrix,
            (side, side),
            flags=cv2.INTER_LINEAR if zoom else cv2.INTER_NEAREST,
            borderMode=cv2.BORDER_REFLECT_101,
        )
        return results
