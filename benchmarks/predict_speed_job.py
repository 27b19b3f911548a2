"""One side of `predict_speed.py`, in a process of its own. Prints its figures as JSON."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median


def ours(model: str, device: str, **options: str) -> Callable[[str], int]:
    import mmplant

    predictor = mmplant.load(model, device, **options)
    return lambda folder: sum(len(result.detections) for result in predictor.stream(folder))


def theirs(model: str, device: str, **options: int) -> Callable[[str], int]:
    from ultralytics import YOLO

    peer = YOLO(model, task="detect")
    options = dict(options, device=device, stream=True, verbose=False)
    return lambda folder: sum(len(result.boxes.data.cpu()) for result in peer(folder, **options))


def main() -> None:
    job = json.loads(sys.argv[1])
    folders, repeats, figures = job.pop("folders"), job.pop("repeats"), {}
    predict = {"mmplant": ours, "ultralytics": theirs}[job.pop("side")](**job)
    for name, (warm_up, timed) in folders.items():
        predict(warm_up)
        count, seconds = len(list(Path(timed).iterdir())), []
        for _ in range(repeats):
            began = time.perf_counter()
            boxes = predict(timed)
            seconds.append(time.perf_counter() - began)
        figures[name] = (1000 * median(seconds) / count, boxes / count)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
