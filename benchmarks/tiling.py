"""`--tile` beside SAHI, on 48-megapixel photos put together from a run's held-out photos.

    python benchmarks/tiling.py RUN

RUN is a YOLO11, and SAHI runs its weights in Ultralytics. Both sides use tiles of the model's
input size with 20% overlap, and a whole-photo pass.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from predict_speed_peer import write_peer
from sahi import AutoDetectionModel
from sahi.predict import get_sliced_prediction
from sets import collage
from tabulate import tabulate

import mmplant
from mmplant.data.split_file import load_split
from mmplant.engine.runs import SPLIT
from mmplant.evaluation.detection import DEFAULT_CONF, Truth, score_detections
from mmplant.inference.runtimes.base import MANY
from mmplant.ops.nms import Detections

SIZE = (8000, 6000)


def with_sahi(run: Path, side: int, device: str) -> Callable[[str], Detections]:
    options = dict(confidence_threshold=DEFAULT_CONF, device=device, image_size=side)
    with tempfile.TemporaryDirectory() as folder:
        weights = str(write_peer(run, Path(folder, "peer.pt")))
        model = AutoDetectionModel.from_pretrained("ultralytics", weights, **options)

    def predict(file: str) -> Detections:
        found = get_sliced_prediction(file, model, side, side, verbose=0).object_prediction_list
        return Detections(
            np.array([item.bbox.to_xyxy() for item in found], np.float32).reshape(-1, 4),
            np.array([item.score.value for item in found], np.float32),
            np.array([item.category.id for item in found], np.int64),
        )

    return predict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--data", type=Path, help="where the run's dataset is now")
    parser.add_argument("--splits", nargs="+", default=["val", "test"])
    parser.add_argument("--photos", type=int, default=2)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()

    ours = mmplant.load(args.run, args.device)
    ours.runtime.ready_for(MANY)
    side, classes = ours.card.img_size, ours.card.classes
    sides = {
        "mmplant --tile": lambda file: ours.predict(file, tile=True)[0].found,
        "mmplant, no tiles": lambda file: ours.predict(file)[0].found,
        "SAHI with Ultralytics": with_sahi(args.run, side, args.device),
    }

    splits, rng = load_split(args.run / SPLIT, args.data).splits, np.random.default_rng(0)
    held_out = [photo for name in args.splits for photo in splits[name]]
    columns, rows = (length // side for length in SIZE)  # each about as large as in training
    with tempfile.TemporaryDirectory() as folder:
        files, truths = [f"{folder}/{number}.jpg" for number in range(args.photos)], []
        for file in files:
            picks = np.resize(rng.permutation(len(held_out)), columns * rows)
            pixels, boxes, labels = collage([held_out[i] for i in picks], columns, SIZE)
            cv2.imwrite(file, pixels, [cv2.IMWRITE_JPEG_QUALITY, 92])
            truths.append(Truth(boxes * np.tile(pixels.shape[1::-1], 2), labels))
        table, figures = [], ("recall", "precision", "f1", "mAP50")
        for name, predict in sides.items():
            predict(str(held_out[0].path))
            began = time.perf_counter()
            found = list(map(predict, files))
            taken = (time.perf_counter() - began) / len(files)
            metrics = score_detections(truths, found, classes, max_det=100_000)
            table.append([name, taken, *map(metrics.get, figures)])
    print(f"{sum(len(truth.labels) for truth in truths)} lesions; boxes from {DEFAULT_CONF}")
    print(tabulate(table, ["", "s a photo", *figures], "github", ".3f"))


if __name__ == "__main__":
    main()
