import numpy as np


def pairwise_iou(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(N, 4) and (M, 4) xyxy boxes to their (N, M) intersections over unions."""
    (left, top, right, bottom), (x1, y1, x2, y2) = boxes.T[..., None], others.T
    overlap = (np.minimum(right, x2) - np.maximum(left, x1)).clip(min=0)
    overlap *= (np.minimum(bottom, y2) - np.maximum(top, y1)).clip(min=0)
    union = (right - left) * (bottom - top) + (x2 - x1) * (y2 - y1) - overlap
    return overlap / np.maximum(union, 1e-12)


def xyxy_to_xywh(boxes: np.ndarray) -> np.ndarray:
    xywh = boxes.astype(np.float64)
    xywh[:, 2:] -= xywh[:, :2]
    return xywh
