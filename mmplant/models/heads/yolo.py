import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn import functional as F

from mmplant.models.anchors import AnchorGrid, cached_grid
from mmplant.models.layers.conv import ConvNorm, separable
from mmplant.models.losses.dfl import distribution_focal_loss, expected_distances
from mmplant.models.samples import box_targets
from mmplant.ops.nms import Limits, select_detections
from mmplant.ops.resize import boxes_to_photo
from mmplant.registry import MODELS, TASK_UTILS


def _flatten(maps: Sequence[Tensor]) -> Tensor:
    """(B, C, H, W) maps of all levels to (B, A, C)."""
    return torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in maps], 1)


def to_instances(
    boxes: Tensor, scores: Tensor, samples: Any, limits: Limits, rescale: bool = True
) -> list[InstanceData]:
    """Each photo's `bboxes`, `scores` and `labels`, best first, on the CPU."""
    all_boxes, all_scores = (x.detach().cpu().numpy() for x in (boxes, scores))
    results = []
    for sample, own_boxes, own_scores in zip(samples, all_boxes, all_scores, strict=True):
        found = select_detections(own_boxes, own_scores, limits)
        if rescale:
            found = boxes_to_photo(found, sample.scale_factor, sample.ori_shape[::-1])
        boxes, scores, labels = map(torch.from_numpy, found)
        results.append(InstanceData(bboxes=boxes, scores=scores, labels=labels))
    return results


@MODELS.register_module()
class YOLOHead(BaseModule):
    """A decoupled, anchor-free head on any number of levels.

    Args:
        bins: Each box side is a distribution over this many cells.
        slope: At the start, each bin's logit is this much below the one before, so that boxes
            begin a few cells wide, as lesions are.
        depthwise: Separable convolutions in the class branch, as from YOLOv10 on.
        convs: How many convolutions each branch has before its output.
        sum_over_batch: Multiply the losses by the batch size, which YOLO's usual SGD
            learning rates assume.
        test_cfg: `score_thr`, `nms.iou_threshold` and `max_per_img`.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: Sequence[int],
        strides: Sequence[int],
        bins: int = 16,
        assigner: dict | None = None,
        loss_bbox: dict | None = None,
        cls_weight: float = 0.5,
        dfl_weight: float = 1.5,
        sum_over_batch: bool = False,
        train_cfg: dict | None = None,
        test_cfg: dict | None = None,
        init_cfg: dict | None = None,
        slope: float = 0.6,
        depthwise: bool = True,
        convs: int = 2,
    ) -> None:
        super().__init__(init_cfg)
        self.num_classes, self.strides, self.bins = num_classes, tuple(strides), bins
        self.assigner = TASK_UTILS.build(assigner or dict(type="mmplant.TaskAlignedAssigner"))
        self.loss_bbox = MODELS.build(loss_bbox or dict(type="mmplant.CIoULoss", loss_weight=7.5))
        self.cls_weight, self.dfl_weight = cls_weight, dfl_weight
        self.sum_over_batch, self.convs = sum_over_batch, convs
        self.limits = Limits.from_test_cfg(test_cfg or {})

        box_width = max(in_channels[0] // 4, 4 * bins)
        cls_width = max(in_channels[0], min(num_classes, 100))
        conv = separable if depthwise else partial(ConvNorm, kernel=3)
        # Named by level, so that weights carry over between heads with and without P2.
        self.box, self.cls = nn.ModuleDict(), nn.ModuleDict()
        for width, stride in zip(in_channels, strides, strict=True):
            level = f"p{stride.bit_length() - 1}"
            sides, classes = nn.Conv2d(box_width, 4 * bins, 1), nn.Conv2d(cls_width, num_classes, 1)
            self.box[level] = nn.Sequential(
                *(ConvNorm(box_width if i else width, box_width, 3) for i in range(convs)), sides
            )
            self.cls[level] = nn.Sequential(
                *(conv(cls_width if i else width, cls_width) for i in range(convs)), classes
            )
            sides.bias = nn.Parameter(-slope * torch.arange(bins).float().repeat(4))
            # Start from about five objects on each level of a 640 px photo.
            prior = 5 * stride**2 / (640**2 * num_classes)
            classes.bias = nn.Parameter(torch.full((num_classes,), math.log(prior)))

    def forward(self, levels: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """Each level's (B, C, H, W) class logits and (B, 4 * bins, H, W) box logits."""
        return (
            [branch(x) for branch, x in zip(self.cls.values(), levels, strict=True)],
            [branch(x) for branch, x in zip(self.box.values(), levels, strict=True)],
        )

    def _grid(self, maps: Sequence[Tensor]) -> AnchorGrid:
        # A trace has to record how the grid follows from the input's size.
        make = AnchorGrid if torch.jit.is_tracing() else cached_grid
        return make(tuple((x.shape[2], x.shape[3]) for x in maps), self.strides, maps[0].device)

    def decode(
        self, cls_maps: Sequence[Tensor], box_maps: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """(B, A, 4) xyxy boxes in input pixels, and (B, A, C) scores."""
        distances = expected_distances(_flatten(box_maps).float().unflatten(-1, (4, self.bins)))
        return self._grid(cls_maps).decode(distances), _flatten(cls_maps).float().sigmoid()

    def loss_by_feat(
        self, cls_maps: Sequence[Tensor], box_maps: Sequence[Tensor], samples: Any
    ) -> dict[str, Tensor]:
        logits, grid = _flatten(cls_maps).float(), self._grid(cls_maps)
        batch, cells, classes = logits.shape
        all_sides = _flatten(box_maps).view(-1, 4, self.bins)
        targets = box_targets(samples, logits.device)

        def sides_at(photos: Tensor, anchors: Tensor) -> Tensor:
            return all_sides.index_select(0, photos * cells + anchors).float()

        def boxes_at(photos: Tensor, anchors: Tensor) -> Tensor:
            return grid.decode(expected_distances(sides_at(photos, anchors)), anchors)

        photos, anchors, matched, scores = self.assigner.assign(logits, boxes_at, targets, grid)
        normaliser = scores.sum().clamp(min=1)
        if self.sum_over_batch:
            normaliser = normaliser / batch

        # Binary cross-entropy is softplus(x) - t * x, and t is 0 nearly everywhere.
        positives = (photos * cells + anchors) * classes + targets.labels[matched]
        cls = (
            F.softplus(logits).sum() - (logits.flatten().index_select(0, positives) * scores).sum()
        )

        sides, truth = sides_at(photos, anchors), targets.boxes[matched]
        dfl = (distribution_focal_loss(sides, grid.encode(truth, anchors)) * scores).sum()
        if hasattr(self.loss_bbox, "box_weights"):
            scores = scores * self.loss_bbox.box_weights(targets.boxes)[matched]
        boxes = grid.decode(expected_distances(sides), anchors)
        return {
            "loss_bbox": self.loss_bbox(boxes, truth, weight=scores, avg_factor=normaliser),
            "loss_cls": cls * self.cls_weight / normaliser,
            "loss_dfl": dfl * self.dfl_weight / normaliser,
        }

    def loss(self, levels: Sequence[Tensor], samples: Any) -> dict[str, Tensor]:
        cls_maps, box_maps = self(levels)
        return self.loss_by_feat(cls_maps, box_maps, samples)

    def predict(
        self, levels: Sequence[Tensor], samples: Any, rescale: bool = True
    ) -> list[InstanceData]:
        return to_instances(*self.decode(*self(levels)), samples, self.limits, rescale)
