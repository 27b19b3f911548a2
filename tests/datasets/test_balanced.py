from collections import Counter

import pytest

from mmplant.datasets.balanced import BalancedSampler

LABELS = [0] * 50 + [1] * 7 + [3] * 3


class Photos(list):
    def get_cat_ids(self, index):
        return [self[index]]


def draw(epoch=0):
    sampler = BalancedSampler(Photos(LABELS), seed=1)
    sampler.set_epoch(epoch)
    drawn = list(sampler)
    assert len(drawn) == len(sampler)
    return drawn


def test_each_class_is_drawn_equally_and_no_photo_more_than_it_must():
    drawn = draw()
    assert Counter(LABELS[index] for index in drawn) == {0: 20, 1: 20, 3: 20}
    assert len(set(drawn)) == 20 + 7 + 3


def test_the_order_depends_on_the_epoch_alone():
    assert draw(1) == draw(1) != draw(2)


@pytest.mark.parametrize("rank", [0, 1])
def test_ranks_share_one_draw(monkeypatch, rank):
    whole = draw()
    monkeypatch.setattr("mmengine.dataset.sampler.get_dist_info", lambda: (rank, 2))
    assert draw() == whole[rank::2]
