"""Resizing and NMS, shared by training, testing, prediction and exports. No torch."""
