"""Which photos share a batch, and how a batch is packed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch
from mmengine.dataset import pseudo_collate
from mmengine.dist import get_rank
from mmengine.logging import MessageHub
from torch.utils.data import default_collate

from mmplant.models.samples import PackedSamples
from mmplant.registry import DATA_SAMPLERS, FUNCTIONS

_METAINFO = ("img_id", "img_path", "ori_shape", "img_shape", "scale_factor")


class Draw(int):
    """An index that carries all that its augmentation depends on.

    So a run is the same with any number of workers, and after a resume.
    """

    seed: int
    progress: float


@DATA_SAMPLERS.register_module()
class TrainBatches:
    """Full batches only: the last is filled up with the epoch's first photos, augmented anew.

    One shape for every step suits batch norm and CUDA graphs.
    """

    def __init__(self, sampler: Any, batch_size: int) -> None:
        self.sampler, self.batch_size = sampler, batch_size

    def __len__(self) -> int:
        return -(-len(self.sampler) // self.batch_size)

    def __iter__(self) -> Iterator[list[Draw]]:
        epoch = self.sampler.epoch
        epochs = MessageHub.get_current_instance().get_info("max_epochs") or 1
        rng = np.random.default_rng([self.sampler.seed, epoch, get_rank()])
        indices = cycle(self.sampler)
        for _ in range(len(self)):
            batch = list(map(Draw, islice(indices, self.batch_size)))
            for draw in batch:
                draw.seed, draw.progress = int(rng.integers(2**32)), epoch / epochs
            yield batch


@DATA_SAMPLERS.register_module()
class TestBatches:
    """Batches of photos with one input size, so that no photo is padded for another's sake."""

    def __init__(self, sampler: Any, batch_size: int) -> None:
        self.sampler = sampler
        input_size = getattr(sampler.dataset, "input_size", lambda index: None)
        groups = defaultdict(list)
        for index in sampler:
            groups[input_size(index)].append(index)
        self.batches = [
            group[start : start + batch_size]
            for group in groups.values()
            for start in range(0, len(group), batch_size)
        ]

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[list[int]]:
        return iter(self.batches)


@FUNCTIONS.register_module()
def collate(samples: Sequence[dict]) -> dict:
    """`inputs` is one (B, 3, H, W) uint8 tensor, channels last."""
    if "inputs" in samples[0]:  # packed by an OpenMMLab pipeline
        return pseudo_collate(samples)
    pixels = default_collate(
        [torch.from_numpy(np.require(s["img"], None, ["C", "W"])) for s in samples]
    )
    shape = tuple(pixels.shape[1:3])
    padded = {"batch_input_shape": shape, "pad_shape": shape}
    packed = PackedSamples(
        [sample["gt_bboxes"] for sample in samples] if "gt_bboxes" in samples[0] else None,
        [sample["gt_bboxes_labels"] for sample in samples],
        [{key: sample[key] for key in _METAINFO} | padded for sample in samples],
    )
    return {"inputs": pixels.permute(0, 3, 1, 2), "data_samples": packed}
