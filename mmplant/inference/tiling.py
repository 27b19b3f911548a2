"""Cuts a large photo into overlapping tiles, and joins what they show into one box a lesion."""

import math
from collections.abc import Sequence

import numpy as np

from mmplant.ops.boxes import pairwise_iou
from mmplant.ops.nms import Detections

OVERLAP = 0.2  # of a tile's side, at the least
EDGE = 0.01  # of a tile's side: a box this close to a seam is taken to be cut by it
SAME_IOU = 0.5
# A box with under this share of another's score neither joins it, nor shapes it once joined.
# Otherwise the faint boxes that a low --conf lets in would spoil the sure ones.
TO_JOIN, TO_SHAPE = 0.1, 0.25


def tile_windows(size: tuple[int, int], side: int) -> np.ndarray:
    """(N, 4) xyxy windows on a photo of this (width, height): the whole of it, then the tiles."""
    spans = []
    for length in size:
        spare = max(length - side, 0)
        starts = np.linspace(0, spare, 1 + math.ceil(spare / (side * (1 - OVERLAP))))
        spans.append([(start, min(start + side, length)) for start in map(round, starts)])
    tiles = [(x1, y1, x2, y2) for y1, y2 in spans[1] for x1, x2 in spans[0]]
    return np.array([(0, 0, *size), *(tiles if len(tiles) > 1 else [])])


def join_tiles(found: Sequence[Detections], windows: np.ndarray) -> Detections:
    """Each window's boxes, in the photo's pixels, to the photo's detections, best first.

    Two boxes are one lesion when they agree in the part of the photo that both their windows
    see. Two boxes from one window are never joined, which keeps neighbours apart.
    """
    if len(found) == 1:
        return found[0]
    views = np.repeat(np.arange(len(found)), [len(part.scores) for part in found])
    every = Detections(*map(np.concatenate, zip(*found, strict=True)))
    cut, sliver = _cuts(every.boxes, windows[views], windows)
    order = np.argsort(-every.scores, kind="stable")
    order = order[~sliver[order]]
    every, views, cut = every.take(order), views[order], cut[order]

    groups = [[index] for index in range(len(views))]
    for _, *pair in sorted(_matches(every, views, windows), reverse=True):
        group, other = (groups[index] for index in pair)
        if set(views[group].tolist()).isdisjoint(views[other].tolist()):
            group += other
            for index in other:
                groups[index] = group

    firsts = [index for index, group in enumerate(groups) if index == min(group)]
    for first in firsts:
        group = [i for i in groups[first] if every.scores[i] >= TO_SHAPE * every.scores[first]]
        if len(group) > 1:
            # A tile draws a tighter box than the whole photo does; pieces come last.
            best = min(group, key=lambda index: (cut[index], views[index] == 0, index))
            parts = every.boxes[group if cut[best] else [best]]
            every.boxes[first] = [*parts[:, :2].min(0), *parts[:, 2:].max(0)]
    return every.take(np.array(firsts, dtype=np.int64))


def _cuts(boxes: np.ndarray, own: np.ndarray, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which boxes end at a seam, and which of those the next tile sees with room to spare."""
    side = (windows[1, 2:] - windows[1, :2]).max()
    margin = max(EDGE * side, 2)
    cut = (np.abs(boxes - own) < margin) & (own != windows[0])
    reach = np.abs(np.roll(boxes, 2, axis=1) - own)  # from each edge to the box's far side
    return cut.any(1), (cut & (reach < OVERLAP * side - 2 * margin)).any(1)


def _matches(found: Detections, views: np.ndarray, windows: np.ndarray) -> list[tuple]:
    """(how sure, box, box) for each two boxes that could be one lesion."""
    members = [np.flatnonzero(views == view) for view in range(len(windows))]
    matches: list[tuple] = []
    for one, other in np.argwhere(np.triu(pairwise_iou(windows, windows), 1)):
        if not (len(members[one]) and len(members[other])):
            continue
        pair = windows[[one, other]]
        shared = np.tile(pair[:, :2].max(0), 2), np.tile(pair[:, 2:].min(0), 2)
        (ours, our_boxes), (theirs, their_boxes) = (
            _within(found.boxes, members[view], *shared) for view in (one, other)
        )
        ious = pairwise_iou(our_boxes, their_boxes)
        alike = (ious >= SAME_IOU) & (found.labels[ours, None] == found.labels[theirs])
        for row, column in np.argwhere(alike):
            both = [ours[row], theirs[column]]
            weaker, stronger = sorted(found.scores[both])
            if weaker >= TO_JOIN * stronger:
                matches.append((ious[row, column] * weaker, *both))
    return matches


def _within(
    boxes: np.ndarray, index: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    clipped = boxes[index].clip(low, high)
    inside = (clipped[:, 2:] > clipped[:, :2]).all(1)
    return index[inside], clipped[inside]
