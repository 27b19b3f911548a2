"""Metrics. Only `metrics`, which serves MMEngine, imports torch."""
