"""Makes MMEngine write checkpoints that load with `weights_only=True`, and read them safely."""

import pickle
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlparse

import numpy as np
import torch
from mmengine.logging import HistoryBuffer, MessageHub

from mmplant.compat.unpickle import load_inert
from mmplant.errors import InputError


def to_plain(value: Any) -> Any:
    """`value` in the types that `weights_only=True` admits, with its tensors on the CPU."""
    if isinstance(value, torch.Tensor):
        return value.detach().cpu()
    if isinstance(value, Mapping):
        return {to_plain(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(to_plain, value))
    if isinstance(value, list | set):
        return list(map(to_plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, HistoryBuffer):
        return [torch.tensor(column) for column in value.data]
    return value if isinstance(value, str | int | float | None) else str(value)


def read_checkpoint(path: str | Path, map_location: Any = "cpu") -> Any:
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give a run folder or a checkpoint file.")
    try:
        try:
            return torch.load(path, map_location=map_location, weights_only=True)
        except pickle.UnpicklingError:
            return load_inert(path)
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(f"{path} is damaged or is not a checkpoint. Copy it again.") from error


def _download(url: str, model_dir: str | None = None, map_location: Any = "cpu", **_: Any) -> Any:
    file = Path(
        model_dir or Path(torch.hub.get_dir(), "checkpoints"), Path(urlparse(url).path).name
    )
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            torch.hub.download_url_to_file(url, str(file))
        except OSError as error:
            raise unreachable(url) from error
    return read_checkpoint(file, map_location)


def _from_hugging_face(name: str, map_location: Any = None) -> dict[str, torch.Tensor]:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    try:
        return load_file(hf_hub_download(name.removeprefix("hf://"), "model.safetensors"))
    except OSError as error:
        raise unreachable(name) from error


def require_reachable(repository: str) -> None:
    """Asks once. With no network, a download would try again for most of a minute."""
    import huggingface_hub as hub

    if not hub.try_to_load_from_cache(repository, "model.safetensors"):
        try:
            hub.get_hf_file_metadata(hub.hf_hub_url(repository, "config.json"))
        except Exception as error:  # its HTTP library, and so its errors, differ by version
            raise unreachable(repository) from error


def unreachable(weights: str) -> InputError:
    return InputError(
        f"The pretrained weights {weights} are not cached and could not be fetched. "
        "Connect to the internet, or start from scratch with --weights none."
    )


def _plain_saver(save: Callable) -> Callable:
    def save_plain(checkpoint: dict, filename: str, **kwargs: Any) -> None:
        if "://" in str(filename):
            return save(to_plain(checkpoint), filename, **kwargs)
        return write_checkpoint(checkpoint, Path(filename))

    return save_plain


def write_checkpoint(checkpoint: dict, path: Path) -> None:
    """Atomic: `path` holds the old checkpoint or the new one, whenever the process dies."""
    from mmplant.data.files import atomic_write

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with atomic_write(path) as file:
            torch.save(to_plain(checkpoint), file)
    except (OSError, RuntimeError) as error:  # torch turns a failed write into RuntimeError
        raise InputError(
            f"{path} could not be written; is the disk full? Make room, then add --resume."
        ) from error


def _history_restorer(load_state_dict: Callable) -> Callable:
    def restore(hub: MessageHub, state: Any) -> None:
        if isinstance(state, dict):
            scalars = {
                key: HistoryBuffer(*(c.tolist() for c in item)) if isinstance(item, list) else item
                for key, item in state["log_scalars"].items()
            }
            state = {**state, "log_scalars": scalars}
        load_state_dict(hub, state)

    return restore


def mend(runner: ModuleType) -> None:
    from mmengine.runner import checkpoint

    vars(runner)["save_checkpoint"] = _plain_saver(runner.save_checkpoint)
    vars(runner)["get_git_hash"] = cache(runner.get_git_hash)  # it starts git for every checkpoint
    MessageHub.load_state_dict = _history_restorer(MessageHub.load_state_dict)
    checkpoint.load_url = _download
    checkpoint.CheckpointLoader.register_scheme("", read_checkpoint, force=True)
    checkpoint.CheckpointLoader.register_scheme("hf://", _from_hugging_face, force=True)
