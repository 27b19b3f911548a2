"""Accuracy from scratch, scored on the validation and test splits together by our evaluator.

    python benchmarks/accuracy.py DATA --out DIR [--models NAME ...] [--seeds N ...] [--jobs N]

The model `ultralytics` is its YOLO11n with its own recipe, trained on the same split.
"""

import argparse
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
from sets import write_set
from tabulate import tabulate

from mmplant.compat.devices import pick_device
from mmplant.data.splits import scoring_set
from mmplant.evaluation.detection import score_detections
from mmplant.ops.nms import Detections

SPLITS = ["val", "test"]


def run_mmplant(args: argparse.Namespace, model: str, seed: int, folder: Path) -> dict:
    from mmplant.engine.training import train
    from mmplant.inference.scoring import test

    sizes = dict(img_size=args.img_size, epochs=args.epochs, batch_size=16)
    run = train(model, args.data, work_dir=folder, seed=seed, device=args.device, **sizes)
    return test(run, args.data, split=SPLITS, device=args.device)


def run_ultralytics(args: argparse.Namespace, seed: int, folder: Path) -> dict:
    from ultralytics import YOLO

    data = write_set(args.data, "plain", folder / "data")
    shared = dict(imgsz=args.img_size, device=str(pick_device(args.device)))
    yolo = YOLO("yolo11n.yaml")
    yolo.train(
        data=data, epochs=args.epochs, batch=16, seed=seed, project=folder, plots=False, **shared
    )
    dataset = scoring_set(data, list(yolo.names.values()), SPLITS)
    photos = list(dataset.photos())
    # Its validation keeps every class of a box, as ours does; its prediction keeps the best only.
    scored = folder / "data/scored.yaml"
    scored.write_text(json.dumps(dict(train="train", val=SPLITS, names=dataset.classes)))
    result = yolo.val(data=scored, save_json=True, plots=False, project=folder, **shared)
    rows = json.loads((result.save_dir / "predictions.json").read_text())
    found = []
    for photo in photos:
        own = [row for row in rows if row["file_name"] == photo.path.name]
        table = np.float32([[*r["bbox"], r["score"], r["category_id"] - 1] for r in own]).reshape(
            -1, 6
        )
        table[:, 2:4] += table[:, :2]
        found.append(Detections(table[:, :4], table[:, 4], table[:, 5].astype(int)))
    return score_detections(photos, found, dataset.classes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--models", nargs="+", default=["yolo11-n", "tdd-yolo-n", "pld-yolo-n"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--img-size", type=int, default=320)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    parser.add_argument("--device")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    if args.one:
        model, seed, began = args.one[0], int(args.one[1]), time.time()
        folder = args.out.resolve() / f"{model}-{seed}"
        peer = model == "ultralytics"
        scores = (
            run_ultralytics(args, seed, folder) if peer else run_mmplant(args, model, seed, folder)
        )
        folder.with_suffix(".json").write_text(
            json.dumps(scores | {"seconds": time.time() - began})
        )
        return

    def launch(job: tuple[str, int]) -> list:
        name = args.out / f"{job[0]}-{job[1]}"
        with name.with_suffix(".log").open("w") as log:
            command = [sys.executable, *sys.argv, "--one", *map(str, job)]
            if subprocess.call(command, stdout=log, stderr=log):
                return [*job, f"failed: see {log.name}"]
        scores = json.loads(name.with_suffix(".json").read_text())
        print(
            row := [*job, scores["mAP50"], scores["mAP50_95"], scores["seconds"]], file=sys.stderr
        )
        return row

    with ThreadPoolExecutor(args.jobs) as pool:
        rows = list(pool.map(launch, product(args.models, args.seeds)))
    print(tabulate(rows, ["model", "seed", "mAP50", "mAP50-95", "seconds"], "github", ".3f"))


if __name__ == "__main__":
    main()
