"""Lets MMEngine run, alone or distributed, on a device other than the one it would pick."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any
from unittest import mock

import torch
from mmengine import dist
from mmengine.device import utils

from mmplant.errors import InputError


def pick_device(name: str | None = None) -> torch.device:
    """`cpu`, `cuda`, `cuda:1` or `1`. By default, a GPU when there is one."""
    name = str(name) if name is not None else "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(f"cuda:{name}" if name.isdigit() else name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise InputError(f"--device {name} is unknown. Use cpu, cuda or cuda:N.")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        count = torch.cuda.device_count()
        raise InputError(f"--device {name} is not here: found {count} GPUs. Use --device cpu.")
    return device


def start_device(name: str | None, launcher: str, dist_cfg: dict | None = None) -> torch.device:
    """Makes the device MMEngine's own, and joins the launcher's process group."""
    device = pick_device(name)
    utils.DEVICE = device.type
    if launcher != "none" and not dist.is_distributed():
        options = {"backend": "nccl", **(dist_cfg or {})}
        on_cpu = device.type == "cpu"
        if on_cpu:
            options["backend"] = "gloo"
        # MMEngine selects GPU number LOCAL_RANK before it looks at the backend.
        own_choice = on_cpu or device.index is not None
        with mock.patch("torch.cuda.set_device") if own_choice else nullcontext():
            dist.init_dist(launcher, **options)
    if device.type == "cuda":
        local_rank = int(os.environ["LOCAL_RANK"]) if launcher != "none" else 0
        device = torch.device("cuda", local_rank if device.index is None else device.index)
        torch.cuda.set_device(device)
    return device


def record_graphs(function: Callable, arguments: tuple[torch.Tensor, ...]) -> Any:
    """`make_graphed_callables`, which would fail if the loader pinned a batch meanwhile."""
    graph = torch.cuda.graph

    def in_this_thread(*args: Any, **kwargs: Any) -> Any:
        return graph(*args, **{**kwargs, "capture_error_mode": "thread_local"})

    with mock.patch("torch.cuda.graph", in_this_thread):
        return torch.cuda.make_graphed_callables(function, arguments, 2, allow_unused_input=True)
