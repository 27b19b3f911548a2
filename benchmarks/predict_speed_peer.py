"""Gives Ultralytics the weights of one of our YOLO11 runs, so that both sides run one network."""

import os
import sys
from pathlib import Path

import torch
from peer import OFFLINE

from mmplant.engine.models import build_model, read_model
from mmplant.engine.ultralytics_names import rename_ultralytics


def write_peer(run: Path, file: Path) -> Path:
    os.environ.update(OFFLINE)
    from ultralytics.nn.tasks import DetectionModel

    card, weights = read_model(run)
    if card.name[:-1] != "yolo11-":
        sys.exit(f"{run} is {card.name}. Ultralytics needs a run of yolo11-n, -s, -m, -l or -x.")
    peer = DetectionModel(f"yolo11{card.name[-1]}.yaml", nc=len(card.classes), verbose=False)
    names = list(peer.state_dict())
    # Renaming each tensor's number tells which of theirs is which of ours.
    numbers = {name: torch.tensor(number) for number, name in enumerate(names)}
    places = rename_ultralytics(numbers, build_model(card, weights))
    peer.load_state_dict({names[int(n)]: weights[ours] for ours, n in places.items()}, strict=False)
    peer.names = dict(enumerate(card.classes))
    torch.save({"model": peer.eval(), "train_args": dict(task="detect", imgsz=card.img_size)}, file)
    return file
