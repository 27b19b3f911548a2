"""Trains Ultralytics' YOLO11n on our split, and scores its models with our evaluator."""

import json
import os
from pathlib import Path

import numpy as np
from sets import write_set

from mmplant.compat.devices import pick_device
from mmplant.data.splits import scoring_set
from mmplant.evaluation.detection import score_detections
from mmplant.ops.nms import Detections

OFFLINE = dict(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", NNCF_CI="1")
OFFLINE.update(OPENVINO_TELEMETRY_OPTOUT="1", ORT_DISABLE_TELEMETRY="1")
os.environ.update(OFFLINE)


def train_peer(
    data: Path,
    folder: Path,
    weights: Path | None,
    device: str | None,
    img_size: int,
    batch_size: int,
    **options: int,
) -> None:
    import torch
    from ultralytics import YOLO

    threads = int(os.environ["OMP_NUM_THREADS"])
    yolo = YOLO(weights or "yolo11n.yaml")
    yolo.add_callback("on_train_start", lambda _: torch.set_num_threads(threads))  # it takes fewer
    yolo.train(
        data=write_set(data, "plain", folder / "data"),
        project=folder,
        imgsz=img_size,
        batch=batch_size,
        device=str(pick_device(device)),
        plots=False,
        **options,
    )


def score_peer(
    model: Path, folder: Path, splits: list[str], img_size: int, device: str | None
) -> dict:
    """`folder` is that of `train_peer`, and `model` its checkpoint or an export of it."""
    from ultralytics import YOLO

    yolo = YOLO(model, task="detect")
    dataset = scoring_set(folder / "data/data.yaml", list(yolo.names.values()), splits)
    photos = list(dataset.photos())
    # Its validation keeps every class of a box, as ours does; its prediction keeps the best only.
    scored = folder / "data/scored.yaml"
    scored.write_text(json.dumps(dict(train="train", val=splits, names=dataset.classes)))
    options = dict(imgsz=img_size, device=str(pick_device(device)), project=folder)
    result = yolo.val(data=scored, save_json=True, plots=False, **options)
    rows = json.loads((result.save_dir / "predictions.json").read_text())
    found = []
    for photo in photos:
        own = [row for row in rows if row["file_name"] == photo.path.name]
        table = np.float32([[*r["bbox"], r["score"], r["category_id"] - 1] for r in own])
        table = table.reshape(-1, 6)
        table[:, 2:4] += table[:, :2]
        found.append(Detections(table[:, :4], table[:, 4], table[:, 5].astype(int)))
    return score_detections(photos, found, dataset.classes)
