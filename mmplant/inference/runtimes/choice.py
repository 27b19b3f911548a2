"""Picks the fastest installed runtime that keeps a model's results the same."""

import ctypes
import os
from pathlib import Path

from mmplant.engine.runs import find_checkpoint
from mmplant.errors import InputError
from mmplant.inference.runtimes.base import Runtime, installed
from mmplant.inference.runtimes.converting import ConvertingRuntime
from mmplant.inference.runtimes.graphs import RUNTIMES, OnnxRuntime, find_export


def open_runtime(model: Path, device: str | None, name: str | None) -> Runtime:
    if name not in (None, "torch", *RUNTIMES):
        raise InputError(f"--runtime {name} is unknown. Use torch, {' or '.join(RUNTIMES)}.")
    export = find_export(model)
    if (export or name in RUNTIMES) and str(device or "cpu") != "cpu":
        raise InputError(
            "Exports, OpenVINO and ONNX Runtime run on the CPU. For a GPU, give the run folder "
            "and leave out --runtime."
        )
    fastest = next(filter(installed, RUNTIMES), None)
    if export:
        return _open_export(export, name, fastest)
    checkpoint = find_checkpoint(model)
    if name in RUNTIMES:
        return ConvertingRuntime(checkpoint, RUNTIMES[name], insist=True)
    if name is None and fastest and installed("onnx") and _on_cpu(device):
        return ConvertingRuntime(checkpoint, RUNTIMES[fastest], insist=False)

    from mmplant.engine.models import read_model
    from mmplant.inference.torch_runtime import TorchRuntime

    return TorchRuntime(*read_model(checkpoint), device)


def _open_export(file: Path, name: str | None, fastest: str | None) -> Runtime:
    is_onnx = file.suffix.lower() == ".onnx"
    if name == "torch" or (name == "onnxruntime" and not is_onnx):
        raise InputError(f"{name} cannot run {file}. Leave out --runtime.")
    runtime = RUNTIMES[name or (is_onnx and fastest) or "openvino"](file)
    if is_onnx and runtime.about["precision"] == "int8" and runtime.name != "onnxruntime":
        # It was checked in ONNX Runtime. OpenVINO reads it, but finds far fewer lesions with it.
        if name:
            raise InputError(f"{file} is for ONNX Runtime. Export with --format openvino.")
        return OnnxRuntime(file)
    return runtime


def _on_cpu(device: str | None) -> bool:
    if device is not None:
        return str(device) == "cpu"
    try:  # Without a GPU driver there is no need to import torch and ask it.
        if not Path("/dev/kfd").exists():
            ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return True
    from mmplant.compat.devices import pick_device

    return pick_device().type == "cpu"
