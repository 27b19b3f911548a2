"""Importing this package registers the dataset, its transforms and its batching."""

from mmplant.datasets.batches import TestBatches, TrainBatches, collate
from mmplant.datasets.colour import RandomHSV
from mmplant.datasets.mosaic import MosaicAffine
from mmplant.datasets.photos import PhotoDataset

__all__ = ["MosaicAffine", "PhotoDataset", "RandomHSV", "TestBatches", "TrainBatches", "collate"]
