"""The training photos that each prototype stands for."""

from typing import NamedTuple

import numpy as np

from mmplant.data.dataset import Dataset, Photo
from mmplant.evaluation.confidence import even_sample
from mmplant.explain.network import Network

MOST_SEARCHED = 2000


class Neighbour(NamedTuple):
    photo: Photo
    label: str
    distance: float


def nearest_photos(network: Network, run: Dataset, count: int = 5) -> dict[str, list[Neighbour]]:
    """For each class's prototype, the nearest source photos of any class, nearest first."""
    photos = run.splits["train"]
    labels = np.concatenate([photo.labels for photo in photos])
    photos = [photos[index] for index in even_sample(labels, MOST_SEARCHED)]
    features, nearest = network.features([photo.path for photo in photos]), {}
    for name, prototype in zip(network.card.classes, np.asarray(network.prototypes), strict=True):
        if prototype.any():
            distances = np.linalg.norm(features - prototype, axis=1)
            first: dict[int, Neighbour] = {}
            for index in np.argsort(distances, kind="stable"):
                photo, distance = photos[index], float(distances[index])
                first.setdefault(
                    photo.group, Neighbour(photo, run.classes[photo.labels[0]], distance)
                )
            nearest[name] = list(first.values())[:count]
    return nearest
