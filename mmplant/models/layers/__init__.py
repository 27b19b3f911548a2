"""Blocks take `(in_channels, out_channels)`; layers that keep the width take `in_channels`."""
