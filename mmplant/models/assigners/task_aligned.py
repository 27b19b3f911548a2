from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mmplant.models.anchors import AnchorGrid
from mmplant.models.losses.iou import complete_iou
from mmplant.models.samples import Targets, upload
from mmplant.registry import TASK_UTILS


class Assignment(NamedTuple):
    """`topk` slots for each ground-truth box, each (G * topk,). An unused slot has score 0."""

    photos: Tensor
    anchors: Tensor
    boxes: Tensor
    scores: Tensor


def _maximum(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """For each of `count` groups, the largest of its non-negative `values`."""
    return values.new_zeros(count).scatter_reduce_(0, groups, values, "amax")


@TASK_UTILS.register_module()
class TaskAlignedAssigner:
    """Gives each box its best anchors by score^alpha x IoU^beta (Feng et al. 2021, TOOD).

    It works on the list of (box, anchor inside it) pairs of the whole batch, not on a matrix
    of all boxes by all anchors. The host knows that list's length from the boxes alone, so
    nothing waits for the device.

    Args:
        min_side: A shorter side counts as this long when candidates are chosen. Without it,
            a small lesion may hold no cell centre and is never learned.
    """

    def __init__(
        self, topk: int = 10, alpha: float = 0.5, beta: float = 6.0, min_side: float = 16.0
    ) -> None:
        self.topk, self.alpha, self.beta, self.min_side = topk, alpha, beta, min_side

    def _windows(self, boxes: np.ndarray, grid: AnchorGrid) -> np.ndarray:
        """(G * levels, 4): the cells inside each box, as count, columns, first anchor, row step."""
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        halves = np.maximum(boxes[:, 2:] - boxes[:, :2], self.min_side) / 2
        strides = np.array(grid.strides)[:, None]
        limits = np.array(grid.shapes)[:, ::-1]
        first = (np.floor((centres - halves)[:, None] / strides - 0.5) + 1).clip(0, limits)
        stop = np.ceil((centres + halves)[:, None] / strides - 0.5).clip(0, limits)
        extent = (stop - first).clip(min=0)
        cells = limits.prod(1)
        start = cells.cumsum() - cells + first[..., 1] * limits[:, 0] + first[..., 0]
        fields = np.broadcast_arrays(extent.prod(-1), extent[..., 0], start, limits[:, 0])
        return np.stack(fields, -1).reshape(-1, 4).astype(np.int64)

    @torch.no_grad()
    def assign(
        self,
        logits: Tensor,
        predict_boxes: Callable[[Tensor, Tensor], Tensor],
        targets: Targets,
        grid: AnchorGrid,
    ) -> Assignment:
        """
        Args:
            logits: (B, A, C) class logits.
            predict_boxes: The (N, 4) predicted boxes of N (photo, anchor) pairs.
        """
        device, (batch, cells, _) = logits.device, logits.shape
        windows = self._windows(targets.host_boxes, grid)
        total, count = int(windows[:, 0].sum()), len(targets.boxes)
        if total == 0:
            nothing = torch.zeros(0, dtype=torch.long, device=device)
            return Assignment(nothing, nothing, nothing, nothing.float())

        sizes, columns, starts, row_steps = upload(windows.T, device)
        window = torch.repeat_interleave(sizes, output_size=total)
        offsets = sizes.cumsum(0) - sizes
        place, columns = torch.arange(total, device=device) - offsets[window], columns[window]
        anchor = starts[window] + place // columns * row_steps[window] + place % columns
        box = window // len(grid.strides)
        photo = targets.photos[box]

        iou = complete_iou(predict_boxes(photo, anchor), targets.boxes[box]).clamp_(min=0)
        score = logits[photo, anchor, targets.labels[box]].float().sigmoid()
        alignment = (score**self.alpha * iou**self.beta).nan_to_num_(0)

        # Non-negative floats sort like their bits, so one key orders by box, then alignment.
        order = ((box << 32) - alignment.view(torch.int32)).argsort(stable=True)
        rank = torch.arange(self.topk, device=device)
        slots = (offsets.view(count, -1)[:, :1] + rank).clamp_(max=total - 1).flatten()
        pair = order[slots]
        used = (rank < sizes.view(count, -1).sum(1, keepdim=True)).flatten() & (alignment[pair] > 0)

        # An anchor that several boxes chose goes to the box around it that it overlaps most.
        cell = photo * cells + anchor
        chosen = cell[pair]
        claims = cell.new_zeros(batch * cells).index_add_(0, chosen, used.long())
        bids = (iou.view(torch.int32).long() << 32) + torch.arange(total, 0, -1, device=device)
        winner = total - (_maximum(bids, cell, batch * cells)[chosen] & 0xFFFFFFFF)
        pair = torch.where(claims[chosen] > 1, winner, pair)
        ticket = torch.arange(1, len(pair) + 1, device=device) * used
        used &= _maximum(ticket, chosen, batch * cells)[chosen] == ticket

        # Each box's best anchor aims at the box's best IoU, and the others in proportion.
        box, alignment = box[pair], alignment[pair] * used
        best_iou = _maximum(iou[pair] * used, box, count)
        scores = alignment * (best_iou / (_maximum(alignment, box, count) + 1e-9))[box]
        return Assignment(photo[pair], anchor[pair], box, scores)
