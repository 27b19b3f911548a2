from functools import lru_cache

import torch
from torch import Tensor


class AnchorGrid:
    """The cell centres of all levels, finest first and row by row.

    Attributes:
        shapes: Each level's (rows, columns).
        points: (A, 2) centres in pixels.
        steps: (A, 1) strides.
    """

    def __init__(
        self, shapes: tuple[tuple[int, int], ...], strides: tuple[int, ...], device: torch.device
    ) -> None:
        self.shapes, self.strides = shapes, strides
        points, steps = [], []
        for (rows, columns), stride in zip(shapes, strides, strict=True):
            y, x = torch.meshgrid(
                torch.arange(rows, device=device),
                torch.arange(columns, device=device),
                indexing="ij",
            )
            centres = (torch.stack([x, y], -1).reshape(-1, 2) + 0.5) * stride
            points.append(centres)
            steps.append(torch.full_like(centres[:, :1], stride))
        self.points, self.steps = torch.cat(points), torch.cat(steps)

    def decode(self, distances: Tensor, anchors: Tensor | slice = slice(None)) -> Tensor:
        """(..., 4) left, top, right and bottom distances in cells to xyxy boxes in pixels."""
        points = self.points[anchors]
        before, after = (distances * self.steps[anchors]).split(2, -1)
        return torch.cat([points - before, points + after], -1)

    def encode(self, boxes: Tensor, anchors: Tensor) -> Tensor:
        """The inverse of `decode`."""
        points = self.points[anchors]
        return torch.cat([points - boxes[:, :2], boxes[:, 2:] - points], -1) / self.steps[anchors]


cached_grid = lru_cache(maxsize=16)(AnchorGrid)
