"""Blocks take `(in_channels, out_channels)`; layers that keep the width take `in_channels`."""

from mmplant.models.layers.cafe import CAFE
from mmplant.models.layers.conv import ConvNorm
from mmplant.models.layers.csaf import CSAF
from mmplant.models.layers.csp import C3, C3k2
from mmplant.models.layers.lcfe import LCFE
from mmplant.models.layers.msff import MSFF
from mmplant.models.layers.psa import C2PSA
from mmplant.models.layers.sppf import SPPF

__all__ = ["C2PSA", "C3", "CAFE", "CSAF", "LCFE", "MSFF", "SPPF", "C3k2", "ConvNorm"]
