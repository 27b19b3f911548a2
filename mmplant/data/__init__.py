"""Annotation formats, splits, audits and downloads. Nothing here imports torch."""
