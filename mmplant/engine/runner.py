import copy
import logging
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import mmengine.runner
import torch
from mmengine import Config
from mmengine.device import get_device
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel, convert_sync_batchnorm, is_model_wrapper
from torch import nn

from mmplant.compat.bfloat16 import mend_strided_convolutions
from mmplant.compat.checkpoints import to_plain
from mmplant.compat.depthwise import speed_up_depthwise
from mmplant.data.split_file import parse_split
from mmplant.engine.card import ModelCard
from mmplant.engine.config import DATASET, needed_scope, task_of
from mmplant.engine.runs import SPLIT
from mmplant.engine.weights import fill, layer_of
from mmplant.errors import InputError

logger = logging.getLogger("mmplant")


def unwrap(model: nn.Module) -> Any:
    return model.module if is_model_wrapper(model) else model


def _loader_workers(world_size: int) -> int:
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    cores //= int(os.environ.get("LOCAL_WORLD_SIZE", world_size))
    # On a CPU, a worker only takes a core from the network.
    return min(cores // 8 if get_device() == "cpu" else max(cores - 1, 1), 8)


class Runner(mmengine.runner.Runner):
    """MMEngine's runner, with checkpoints that describe themselves and CPU ranks."""

    @classmethod
    def in_folder(cls, cfg: Config, folder: Path, name: str) -> "Runner":
        """Fills in what depends on the folder and the machine, which config.py leaves open."""
        cfg = copy.deepcopy(cfg)
        # Formatting takes MMEngine a second, and it does so for every checkpoint.
        vars(cfg)["_format_python_code"] = False
        cfg.work_dir, cfg.model_name = str(folder), name
        cfg.model_scope = cfg.get("default_scope", "mmengine")
        cfg.default_scope = needed_scope(cfg.to_dict(), cfg.model_scope)
        # Two averages would swap each other's weights into the model.
        if any(str(hook["type"]).endswith("EMAHook") for hook in cfg.get("custom_hooks") or ()):
            cfg.get("default_hooks", {}).pop("ema", None)
        # MMEngine keeps one logger and one message hub for each name, for good.
        cfg.setdefault("experiment_name", f"{name}_{os.urandom(3).hex()}")
        hooks = cfg.get("default_hooks") or {}
        for key in {"ema", "graphs", "progress", "sync_buffers"} & set(hooks):
            if hooks[key] is None:  # MMEngine takes None only for its own hooks
                del hooks[key]
        for loader in filter(None, (cfg.get(f"{stage}_dataloader") for stage in ("train", "val"))):
            if loader.dataset.get("type") == DATASET:
                source = dict(data_root=cfg.data.root, split_file=str(folder / SPLIT))
                loader.dataset.update(source, img_size=cfg.img_size)
            if loader.get("num_workers") == "auto":
                loader.num_workers = _loader_workers(mmengine.dist.get_world_size())
            loader.persistent_workers = loader.get("num_workers", 0) > 0 and loader.get(
                "persistent_workers", True
            )
            loader.setdefault("pin_memory", get_device() == "cuda")
        return cls.from_cfg(cfg)

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        built = super().build_logger(*args, **kwargs)
        if self.cfg.get("default_hooks", {}).get("progress"):
            # The log file gets everything; the console belongs to the progress bar.
            built.handlers[0].setLevel(max(logging.WARNING, built.handlers[0].level))
        return built

    def build_model(self, model: Any) -> nn.Module:
        try:
            return super().build_model(model)
        except (AssertionError, LookupError, TypeError) as error:
            raise InputError(
                f"The model of {self.cfg.filename} cannot be built: {error}"
            ) from error

    def _log_env(self, env_cfg: dict) -> None:
        # MMEngine's own report starts compilers and imports torchvision, which takes seconds.
        self.logger.info(f"torch {torch.__version__} on {get_device()}\n{self.cfg.pretty_text}")

    def dump_config(self) -> None:
        """The run's config.py is written before the runner starts."""

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if not self.distributed or model_wrapper_cfg is not None:
            return super().wrap_model(model_wrapper_cfg, model)
        # MMEngine would pass GPU number LOCAL_RANK, also on a CPU.
        model = model.to(get_device())
        if sync_bn := self.cfg.get("sync_bn"):
            model = convert_sync_batchnorm(model, sync_bn)
        unused = self.cfg.get("find_unused_parameters", False)
        return MMDistributedDataParallel(
            model, broadcast_buffers=False, find_unused_parameters=unused
        )

    @property
    def classes(self) -> list[str]:
        return list(getattr(self.train_dataloader.dataset, "metainfo", {}).get("classes", ()))

    @cached_property
    def trained(self) -> list[str]:
        file = Path(self.work_dir, SPLIT)
        return [photo.digest for photo in parse_split(file).trained] if file.exists() else []

    def train(self) -> nn.Module:
        if get_device() == "cpu":
            mend_strided_convolutions(self.model)
            speed_up_depthwise(self.model)
        try:
            return super().train()
        except torch.cuda.OutOfMemoryError as error:
            raise InputError(
                "The GPU is out of memory. Lower --batch-size or --img-size."
            ) from error
        finally:
            # Left alive, each worker of a pinning loader holds up the program's exit for 5 s.
            for loop in (self._train_loop, self._val_loop):
                if workers := getattr(getattr(loop, "dataloader", None), "_iterator", None):
                    workers._shutdown_workers()
                    loop.dataloader._iterator = None

    def load_or_resume(self) -> None:
        training = isinstance(self._train_loop, mmengine.runner.BaseLoop)
        if training and self._load_from and not self._resume:
            report = fill(unwrap(self.model), self._load_from, self.classes)
            for name, parameter in unwrap(self.model).named_parameters():
                if not parameter.requires_grad and layer_of(name) in report.left:
                    raise InputError(
                        f"{self._load_from} has nothing for {layer_of(name)}, which is frozen in "
                        f"{self.cfg.model_name} and would stay random. Name the weights' own model."
                    )
            self.logger.info(f"Layers left new: {report.left}")
            logger.info(f"Starting from {self._load_from}. {report}")
            self._has_loaded = True
        super().load_or_resume()

    def save_checkpoint(self, *args: Any, meta: dict | None = None, **kwargs: Any) -> None:
        meta = dict(meta or {})
        if "img_size" in self.cfg:
            imports = self.cfg.get("custom_imports", {}).get("imports", [])
            meta["mmplant"] = ModelCard(
                self.cfg.model_name,
                task_of(self.cfg),
                self.classes,
                self.cfg.img_size,
                to_plain(self.cfg.model),
                self.cfg.model_scope,
                [imports] if isinstance(imports, str) else list(imports),
                self.trained,
            ).to_dict()
        super().save_checkpoint(*args, meta=meta, **kwargs)
