"""Importing this package registers the hooks."""

from mmplant.engine.hooks.best_last import BestLastHook
from mmplant.engine.hooks.ema import EMAHook
from mmplant.engine.hooks.graphs import CudaGraphHook
from mmplant.engine.hooks.progress import ProgressHook
from mmplant.engine.hooks.step_info import StepInfoHook

__all__ = ["BestLastHook", "CudaGraphHook", "EMAHook", "ProgressHook", "StepInfoHook"]
