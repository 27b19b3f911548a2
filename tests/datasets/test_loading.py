import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mmengine.dataset import DefaultSampler

from mmplant.datasets import batches
from mmplant.datasets.cache import PixelCache
from mmplant.datasets.colour import RandomHSV
from mmplant.datasets.crops import LesionCrops
from mmplant.datasets.mosaic import MosaicAffine
from mmplant.datasets.photos import PhotoDataset
from mmplant.ops.resize import Sizing


class Patches:
    """Black photos, each with one patch whose channel is its class."""

    sizing = Sizing(128)

    def __len__(self):
        return 3

    def get_cat_ids(self, index):
        return [index]

    def load(self, index):
        img = np.zeros([(128, 96, 3), (80, 128, 3), (128, 128, 3)][index], np.uint8)
        img[20:50, 30:75, index] = 255
        boxes, labels = np.float32([[30, 20, 75, 50]]), np.array([index])
        return dict(img=img, gt_bboxes=boxes, gt_bboxes_labels=labels, dataset=self, progress=0.5)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([0, 1]), st.sampled_from([0, 30]))
def test_boxes_follow_their_pixels(seed, mosaic, degrees):
    np.random.seed(seed)
    transform = MosaicAffine(
        mosaic, degrees=degrees, vertical_flip=0.5, min_side=1e-6, min_visible=0
    )
    assert_boxes_hold_the_patches(transform(Patches().load(seed % 3)), tight=not degrees)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([0, 1]), st.sampled_from([0, 1]))
def test_crops_keep_boxes_on_their_pixels(seed, until, centred):
    np.random.seed(seed)
    transform = LesionCrops(until, centred=centred, min_side=1e-6, min_visible=0)
    results = transform(Patches().load(seed % 3))
    assert_boxes_hold_the_patches(results, tight=True)
    if centred:
        assert len(results["gt_bboxes"]) == (4 if until else 1)


@pytest.mark.parametrize(("balance", "share"), [(0, 0.1), (0.5, 0.25), (1, 0.5)])
def test_crops_repeat_rare_classes(balance, share):
    class Lopsided(Patches):
        def __len__(self):
            return 10

        def get_cat_ids(self, index):
            return [int(index == 0)]

        def load(self, index):
            return super().load(int(index == 0))

    np.random.seed(0)
    transform = LesionCrops(centred=1, balance=balance, min_visible=0)
    partners = [transform(Lopsided().load(1))["gt_bboxes_labels"][1:] for _ in range(200)]
    assert np.concatenate(partners).mean() == pytest.approx(share, abs=0.05)


def test_crops_take_photos_without_boxes():
    class Bare(Patches):
        def get_cat_ids(self, index):
            return []

        def load(self, index):
            nothing = dict(gt_bboxes=np.zeros((0, 4)), gt_bboxes_labels=np.zeros(0, int))
            return super().load(index) | nothing

    results = LesionCrops()(Bare().load(0))
    assert (results["img"].shape, results["gt_bboxes"].shape) == ((128, 128, 3), (0, 4))


def assert_boxes_hold_the_patches(results, tight):
    unboxed = results["img"] > 200
    for box, label in zip(results["gt_bboxes"], results["gt_bboxes_labels"], strict=True):
        left, top = np.floor(box[:2]).astype(int)
        right, bottom = np.ceil(box[2:]).astype(int)
        if tight:
            assert unboxed[top + 2 : max(bottom - 2, 0), left + 2 : max(right - 2, 0), label].all()
        unboxed[top:bottom, left:right, label] = False
    assert not unboxed.any()


def test_plain_settings_change_nothing():
    photo = Patches().load(2)
    results = MosaicAffine(0, scale=0, translate=0, horizontal_flip=0)(photo)
    np.testing.assert_array_equal(results["img"], photo["img"])
    np.testing.assert_array_equal(results["gt_bboxes"], photo["gt_bboxes"])
    np.testing.assert_array_equal(RandomHSV(0, 0, 0)(results)["img"], photo["img"])


@pytest.mark.parametrize(("until", "several"), [(0.6, True), (0.5, False)])
def test_mosaic_closes(until, several):
    np.random.seed(0)
    counts = [len(MosaicAffine(until=until)(Patches().load(0))["gt_bboxes"]) for _ in range(20)]
    assert (max(counts) > 1) == several


def test_cache_reads_once_within_its_budget():
    cache, reads = PixelCache([(4, 2)] * 3, budget=50), []

    def get(index):
        return cache.get(index, lambda: reads.append(index) or np.full((2, 4, 3), index, "u1"))

    assert [get(index).max() for index in (0, 1, 2, 0, 1, 2)] == [0, 1, 2, 0, 1, 2]
    assert reads == [0, 1, 2, 2]
    assert not get(1).flags.writeable
    assert pickle.loads(pickle.dumps(cache)).count == 0


def test_training_batches_are_full_and_seeded():
    sampler = DefaultSampler(range(10), seed=3)

    def epoch(number):
        sampler.set_epoch(number)
        drawn = pickle.loads(pickle.dumps(list(batches.TrainBatches(sampler, 4))))
        assert list(map(len, drawn)) == [4, 4, 4]
        return [(int(draw), draw.seed) for batch in drawn for draw in batch]

    assert {index for index, _ in epoch(0)} == set(range(10))
    assert epoch(0) == epoch(0) != epoch(1)


def test_validation_batches_share_a_size():
    class Sampler(list):
        dataset = SimpleNamespace(input_size=lambda index: index % 2)

    assert list(batches.TestBatches(Sampler(range(7)), 3)) == [[0, 2, 4], [6], [1, 3, 5]]


def test_packed_batch_reads_as_data_samples(leaves):
    dataset = PhotoDataset("val", 96, data_root=leaves)
    batch = batches.collate([dataset[0], dataset[1]])
    assert batch["inputs"].shape == (2, 3, 96, 96)
    sample = batch["data_samples"][1]
    assert (sample.ori_shape, sample.scale_factor) == ((192, 192), (0.5, 0.5))
    np.testing.assert_array_equal(sample.gt_instances.bboxes, dataset.photos[1].boxes)
