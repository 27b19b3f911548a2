from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from mmengine.dataset import Compose
from torch.utils.data import Dataset

from mmplant.data.splits import DataOptions, load_split, prepare_split
from mmplant.datasets.batches import Draw
from mmplant.datasets.cache import PixelCache
from mmplant.errors import InputError
from mmplant.ops.resize import Sizing
from mmplant.registry import DATASETS


@DATASETS.register_module()
class PhotoDataset(Dataset):
    """One split of any dataset that `mmplant data check` reads.

    The pipeline starts from the scaled BGR photo (`img`), its `gt_bboxes` and its
    `gt_bboxes_labels`, and also gets the `dataset` and the run's `progress` from 0 to 1.
    Without a pipeline the photo is sized as for prediction, and its boxes stay in the photo's
    own pixels, for scoring.

    Args:
        split_file: A run's split.json. Without one, `data_root` is split with the defaults.
        cache_gb: The most memory that decoded photos may take; never over an eighth of the
            machine's.
    """

    def __init__(
        self,
        split: str,
        img_size: int,
        data_root: str | None = None,
        split_file: str | None = None,
        pipeline: Sequence[dict] = (),
        cache_gb: float = 4.0,
    ) -> None:
        root = Path(data_root) if data_root else None
        if split_file:
            data = load_split(Path(split_file), root)
        elif root:
            data = prepare_split(root, DataOptions())
        else:
            raise InputError("The config names no dataset. Give one with --data.")
        self.photos, self.task = data.splits[split], data.task
        self.metainfo = {"classes": data.classes}
        self.sizing = Sizing.for_task(data.task, img_size)
        self.pipeline = Compose(pipeline) if pipeline else None
        self.sizes = [self.sizing.scaled_size(photo.width, photo.height) for photo in self.photos]
        budget = min(int(cache_gb * 2**30), psutil.virtual_memory().total // 8)
        self.cache = PixelCache(self.sizes, budget)

    def __len__(self) -> int:
        return len(self.photos)

    def input_size(self, index: int) -> tuple[int, int]:
        return self.sizing.input_size(*self.sizes[index])

    def get_cat_ids(self, index: int) -> list[int]:
        return self.photos[index].labels.tolist()

    def load(self, index: int) -> dict[str, Any]:
        """The scaled photo and its labels. `img` is the cache's own, and read-only."""
        photo, (width, height) = self.photos[index], self.sizes[index]
        factors = (width / photo.width, height / photo.height)
        results = {
            "img": self.cache.get(index, lambda: self.sizing.read(photo.path)[0]),
            "img_id": int(index),
            "img_path": str(photo.path),
            "ori_shape": (photo.height, photo.width),
            "img_shape": (height, width),
            "scale_factor": factors,
            "gt_bboxes_labels": photo.labels,
        }
        if self.task == "detection":
            results["gt_bboxes"] = photo.boxes * np.array(factors * 2, np.float32)
        return results

    def __getitem__(self, index: int) -> dict[str, Any]:
        results = self.load(index)
        if self.pipeline is None:
            results["img"] = self.sizing.pad(results["img"])
            if self.task == "detection":
                results["gt_bboxes"] = self.photos[index].boxes
            return results
        progress = 0.0
        if isinstance(index, Draw):
            # OpenMMLab's transforms draw from NumPy's global generator, and so do ours.
            np.random.seed(index.seed)
            progress = index.progress
        return self.pipeline({**results, "dataset": self, "progress": progress})
