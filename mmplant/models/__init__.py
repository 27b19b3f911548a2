"""Importing this package registers every model part."""

from mmplant.models import (
    assigners,
    backbones,
    detectors,
    heads,
    layers,
    losses,
    necks,
    preprocessor,
)

__all__ = [
    "assigners",
    "backbones",
    "detectors",
    "heads",
    "layers",
    "losses",
    "necks",
    "preprocessor",
]
