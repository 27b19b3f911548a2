from collections.abc import Iterator

import numpy as np
from mmengine.dataset import DefaultSampler

from mmplant.registry import DATA_SAMPLERS


@DATA_SAMPLERS.register_module()
class BalancedSampler(DefaultSampler):
    """An epoch of the usual length in which a classifier sees each class equally often.

    No photo comes up again before the rest of its class has.
    """

    def __iter__(self) -> Iterator[int]:
        labels = np.array([self.dataset.get_cat_ids(i)[0] for i in range(len(self.dataset))])
        rng = np.random.default_rng([self.seed, self.epoch])
        classes = np.unique(labels)
        share = -(-self.total_size // len(classes))
        draws = [np.resize(rng.permutation(np.flatnonzero(labels == c)), share) for c in classes]
        order = rng.permutation(np.concatenate(draws))
        return iter(order[self.rank : self.total_size : self.world_size].tolist())
