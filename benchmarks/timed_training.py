"""Trains one model and writes when each phase ended, for `train_speed.py`."""

import json
import os
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

marks: dict[str, list[float]] = defaultdict(list)


def mark(name: str) -> None:
    import torch

    if name == "step" and marks[name]:
        return
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    marks[name].append(time.time())


def train_mmplant(
    model: str, data: str, size: int, epochs: int, batch: int, **options: Any
) -> None:
    from mmengine.hooks import Hook

    from mmplant.engine.training import train
    from mmplant.registry import HOOKS

    @HOOKS.register_module()
    class Stopwatch(Hook):
        def before_train_epoch(self, runner: Any) -> None:
            mark("start")

        def after_train_iter(self, runner: Any, **_: Any) -> None:
            mark("step")

        def after_train_epoch(self, runner: Any) -> None:
            mark("trained")

        def after_val(self, runner: Any) -> None:
            mark("validated")

    settings = {"custom_hooks": [dict(type="mmplant.Stopwatch")], **options.pop("cfg_options", {})}
    if "yolo" in model and not model.endswith("-cls"):
        settings["train_dataloader.dataset.pipeline.0.until"] = 1.0  # mosaic in every epoch
    sizes = dict(img_size=size, epochs=epochs, batch_size=batch)
    train(model, data, keep_split=True, cfg_options=settings, **sizes, **options)


def train_ultralytics(
    model: str, data: str, size: int, epochs: int, batch: int, **options: Any
) -> None:
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0")
    import torch
    from ultralytics import YOLO

    yolo = YOLO(model)
    events = dict(
        on_train_epoch_start="start",
        on_train_batch_end="step",
        on_train_epoch_end="trained",
        on_val_end="validated",
    )
    for event, name in events.items():
        yolo.add_callback(event, lambda _, name=name: mark(name))
    if options["device"] == "cpu":  # it would leave a core free
        yolo.add_callback("on_train_start", lambda _: torch.set_num_threads(os.cpu_count()))
    # Its last pass over the validation set comes after all that is timed.
    yolo.add_callback("on_fit_epoch_end", lambda trainer: trainer.epoch + 1 == epochs and finish())
    sizes = dict(imgsz=size, epochs=epochs, batch=batch)
    yolo.train(data=data, close_mosaic=0, plots=False, project=str(Path.cwd()), **sizes, **options)


def finish() -> None:
    import torch

    gpu = torch.cuda.max_memory_reserved() if torch.cuda.is_initialized() else 0
    Path("marks.json").write_text(json.dumps({**marks, "end": time.time(), "gpu": gpu}))
    sys.exit()


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    (train_ultralytics if job["model"].endswith(".yaml") else train_mmplant)(**job)
    finish()
