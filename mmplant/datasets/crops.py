from typing import Any

import numpy as np

from mmplant.datasets.mosaic import clip_boxes, paint, warp_boxes
from mmplant.ops.resize import GREY
from mmplant.registry import TRANSFORMS


def _between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.sort([first, second], 0)


@TRANSFORMS.register_module()
class LesionCrops:
    """Four crops in one input, each around a box, with its own scale, flips and quarter turns.

    A mosaic shows mostly the corners of its photos, where few lesions are.

    Args:
        until: The share of the run after which an input is one photo, as in prediction.
        scale: The least and the greatest scale of a crop.
        late_scale: The same for one photo.
        centred: The chance that a crop is placed on a box and not at random.
        balance: Three of the four photos are drawn by this power of their rarest class's rarity.
            0 draws all alike, and 0.5 is repeat-factor sampling (Gupta et al. 2019).
        min_side, min_visible: See `MosaicAffine`.
    """

    def __init__(
        self,
        until: float = 0.75,
        scale: tuple[float, float] = (0.4, 1.4),
        late_scale: tuple[float, float] = (0.7, 1.3),
        centred: float = 0.8,
        balance: float = 0.5,
        min_side: float = 2.0,
        min_visible: float = 0.1,
    ) -> None:
        self.until, self.scale, self.late_scale = until, scale, late_scale
        self.centred, self.balance = centred, balance
        self.min_side, self.min_visible = min_side, min_visible
        self._limits: np.ndarray | None = None

    def _partners(self, dataset: Any) -> np.ndarray:
        if self._limits is None:
            classes = [np.unique(dataset.get_cat_ids(i)).astype(int) for i in range(len(dataset))]
            counts = np.bincount(np.concatenate(classes), minlength=1).clip(1)
            rarest = np.array([counts[own].min(initial=counts.max()) for own in classes])
            self._limits = (rarest ** -float(self.balance)).cumsum()
        return np.searchsorted(self._limits, np.random.random(3) * self._limits[-1])

    def _place(
        self, photo: dict, size: np.ndarray, scale: tuple[float, float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The linear map and the shift that put part of `photo` into a window of this `size`."""
        linear = np.diag(np.random.choice([-1.0, 1.0], 2))
        linear *= np.exp(np.random.uniform(*np.log(scale)))
        if np.random.random() < 0.5:
            linear = linear[::-1]
        frame = np.array([[0, 0, *photo["img"].shape[1::-1]]])
        outline, *boxes = warp_boxes(np.vstack([frame, photo["gt_bboxes"]]), linear, np.zeros(2))
        # Within these shifts, the photo fills the window or lies wholly inside it.
        shifts = _between(-outline[:2], size - outline[2:])
        if not (boxes and np.random.random() < self.centred):
            return linear, np.random.uniform(*shifts)
        box = boxes[np.random.randint(len(boxes))]
        return linear, np.random.uniform(*_between(-box[:2], size - box[2:])).clip(*shifts)

    def __call__(self, results: dict) -> dict:
        dataset = results["dataset"]
        side = dataset.sizing.img_size
        photos, windows, scale = [results], [(0, 0, side, side)], self.late_scale
        if results["progress"] < self.until:
            x, y = np.random.randint(side // 4, side - side // 4, 2)
            windows = [(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)]
            photos, scale = [results, *map(dataset.load, self._partners(dataset))], self.scale

        canvas = np.full((side, side, 3), GREY, np.uint8)
        all_boxes, all_labels = [], []
        for photo, (left, top, right, bottom) in zip(photos, windows, strict=True):
            size = np.array([right - left, bottom - top])
            linear, shift = self._place(photo, size, scale)
            paint(canvas[top:bottom, left:right], photo["img"], linear, shift)
            whole = warp_boxes(photo["gt_bboxes"], linear, shift)
            boxes, keep = clip_boxes(whole, size, self.min_side, self.min_visible)
            all_boxes.append(boxes[keep] + (left, top) * 2)
            all_labels.append(photo["gt_bboxes_labels"][keep])
        return results | {
            "img": canvas,
            "img_shape": (side, side),
            "gt_bboxes": np.concatenate(all_boxes).astype(np.float32),
            "gt_bboxes_labels": np.concatenate(all_labels),
        }
