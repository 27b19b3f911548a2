"""Reads the tensors of any `torch.save` file without running or importing what it names."""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch

_STORAGES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


class Inert:
    """Takes the place of any pickled class or function, and only keeps the state it is given."""

    state: Any = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def _ignore(self, *args: Any) -> "Inert":
        return self

    __call__ = __setitem__ = append = extend = _ignore


def _tensor(storage: torch.Tensor, offset: int, size: tuple, stride: tuple, *_: Any) -> Any:
    return storage.as_strided(size, stride, offset)


class _InertUnpickler(pickle.Unpickler):
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.folder = archive.namelist()[0].partition("/")[0]
        super().__init__(archive.open(f"{self.folder}/data.pkl"))

    def find_class(self, module: str, name: str) -> Any:
        # Fresh lambdas and classes, since a pickle can set attributes on whatever it is handed.
        match module, name:
            case "collections", "OrderedDict" | "Counter":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *args: _tensor(*args)
            case "torch._utils", "_rebuild_parameter":
                return lambda data, *_: data
            case "torch", _ if name in _STORAGES:
                return _STORAGES[name]
        return type("Inert", (Inert,), {})

    def persistent_load(self, saved: Any) -> torch.Tensor:
        _, dtype, key, *_ = saved
        raw = bytearray(self.archive.read(f"{self.folder}/data/{key}"))
        return torch.frombuffer(raw, dtype=dtype) if raw else torch.empty(0, dtype=dtype)


def load_inert(path: Path) -> Any:
    """Plain containers and tensors come back as they are, and every other object as `Inert`."""
    with zipfile.ZipFile(path) as archive:
        return _InertUnpickler(archive).load()


def module_tensors(module: Inert, prefix: str = "") -> dict[str, torch.Tensor]:
    """The state dict of a pickled `nn.Module`."""
    own = {**module.state["_parameters"], **module.state["_buffers"]}
    tensors = {prefix + name: tensor for name, tensor in own.items() if tensor is not None}
    for name, child in module.state["_modules"].items():
        if child is not None:
            tensors |= module_tensors(child, f"{prefix}{name}.")
    return tensors
