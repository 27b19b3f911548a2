"""Configs, training runs and checkpoints. `card`, `catalogue` and `runs` need no torch."""
