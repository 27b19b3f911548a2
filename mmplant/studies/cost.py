"""Parameters, GFLOPs and FPS, measured in one way for every model."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
import torch
from torch.utils.flop_counter import FlopCounterMode

from mmplant.compat.devices import pick_device
from mmplant.data.photos import read_photo
from mmplant.engine.card import ModelCard
from mmplant.engine.models import build_model, read_model
from mmplant.evaluation.detection import DEFAULT_CONF
from mmplant.inference.torch_runtime import TorchRuntime
from mmplant.ops.nms import Limits

ROUNDS, SECONDS = 5, 0.1  # for each model


def predicts(card: ModelCard, weights: dict, photo: np.ndarray, device: str) -> Callable:
    """One call takes the photo, scaled to a square, from memory to its final result."""
    size, limits = (card.img_size, card.img_size), Limits(DEFAULT_CONF)
    runtime = TorchRuntime(card, weights, device)
    if card.task == "detection" and not hasattr(runtime.model, "decode"):
        runtime._build(limits)  # or its NMS would also get the boxes below that score
    return partial(runtime.run, [cv2.resize(photo, size)], [size], limits)


def count_gflops(predict: Callable) -> float:
    """Twice the multiply-adds of all convolutions and matrix products."""
    was_on = torch.backends.cuda.flash_sdp_enabled()
    torch.backends.cuda.enable_flash_sdp(False)  # the counter misses its CPU kernel
    try:
        with FlopCounterMode(display=False) as counter:
            predict()
    finally:
        torch.backends.cuda.enable_flash_sdp(was_on)
    return counter.get_total_flops() / 1e9


def _seconds_a_call(predict: Callable) -> float:
    times = [time.perf_counter()]
    while times[-1] - times[0] < SECONDS:
        predict()  # which waits for the device, to fetch the result
        times.append(time.perf_counter())
    return float(np.median(np.diff(times)))


def measure(runs: Mapping[str, tuple[Path, Path]], device: str) -> dict[str, Any]:
    """The costs of these runs, each given with a photo.

    The models take turns, so that a machine that heats up or gets busy slows them all alike.
    """
    costs, calls = {}, {}
    for key, (folder, photo) in runs.items():
        card, weights = read_model(folder)
        calls[key] = predicts(card, weights, read_photo(photo)[0], device)
        parameters = sum(p.numel() for p in build_model(card, weights).parameters())
        costs[key] = {"parameters": parameters, "gflops": count_gflops(calls[key])}
    others_load = psutil.cpu_percent(0.3) / 100
    rounds = np.array([list(map(_seconds_a_call, calls.values())) for _ in range(1 + ROUNDS)])
    low, middle, high = np.percentile(rounds[1:], [25, 50, 75], axis=0)  # the first warms up
    for cost, seconds in zip(costs.values(), middle, strict=True):
        cost["fps"] = 1 / float(seconds)
    on_gpu = (chosen := pick_device(device)).type == "cuda"
    threads = torch.get_num_threads()
    name = torch.cuda.get_device_name(chosen) if on_gpu else f"CPU, threads: {threads}"
    quiet = (high / low).max() < 1.2 and (on_gpu or others_load < 0.25)
    return {"device": name, "quiet": bool(quiet), "models": costs}
