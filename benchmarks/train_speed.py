"""Training speed of mmplant beside Ultralytics, in turn, on the same data and cores.

    python benchmarks/train_speed.py DATA [DATA ...] [--sizes 320 640] [--kinds plain 12mp dense]

Speeds are medians over the epochs after the first. Memory is the peak proportional set size of
the process and its workers.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import psutil
from sets import COLLAGES, write_set
from tabulate import tabulate

from mmplant.compat.devices import pick_device

PEERS = {
    "ultralytics": dict(model="yolo11n.yaml"),
    "ultralytics-cache": dict(model="yolo11n.yaml", cache="ram"),
    "ultralytics-fastest": dict(model="yolo11n.yaml", cache="ram", compile=True),
}


def memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return sum(p.memory_full_info().pss for p in [process, *process.children(recursive=True)])
    return 0


def measure(job: dict, photos: int) -> dict[str, float]:
    """Runs `timed_training.py` in a new process and folder."""
    script = Path(__file__).resolve().with_name("timed_training.py")
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        env = os.environ | {"MMPLANT_CACHE": folder}  # each starts cold
        if job["device"] == "cpu":
            env["OMP_NUM_THREADS"] = str(os.cpu_count())
        for cache in Path(job["data"]).parent.glob("*/*.cache"):
            cache.unlink()
        began, peak = time.time(), 0
        command = [sys.executable, script, json.dumps(job)]
        process = psutil.Popen(command, cwd=folder, env=env, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            peak = max(peak, memory(process))
            time.sleep(1)
        if not Path(folder, "marks.json").exists():
            sys.exit(Path(folder, "log").read_text()[-3000:])
        marks = json.loads(Path(folder, "marks.json").read_text())
    start, trained, validated = (np.array(marks[k][1:]) for k in ("start", "trained", "validated"))
    return {
        "photos/s": photos / np.median(trained - start),
        "epoch s": np.median(np.diff([*start, marks["end"]])),
        "val s": np.median(validated - trained),
        "first step s": marks["step"][0] - began,
        "RAM GB": peak / 1e9,
        "GPU GB": marks["gpu"] / 1e9,
    }


def compare(jobs: dict[str, dict], photos: int) -> None:
    """Prints each job's figures, and in brackets how many times better the first job's are."""
    results = {name: measure(job, photos) for name, job in jobs.items()}
    first = next(iter(results.values()))
    columns = [key for key in first if first[key]]

    def cell(row: dict[str, float], key: str) -> str:
        ratio = first[key] / row[key] if key == "photos/s" else row[key] / first[key]
        return f"{row[key]:.4g}" + ("" if row is first else f" ({ratio:.2f}x)")

    rows = [[name, *(cell(row, key) for key in columns)] for name, row in results.items()]
    print(tabulate(rows, ["", *columns], "github", disable_numparse=True), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--kinds", nargs="+", choices=["plain", *COLLAGES], default=["plain"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[320, 640])
    parser.add_argument("--models", nargs="+", default=["yolo11-n"], help="NAME, or NAME+fp32")
    parser.add_argument("--peers", nargs="*", choices=PEERS, help="default: all on a GPU")
    parser.add_argument("--photos", type=int, help="train on this many only")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--device")
    args = parser.parse_args()
    device = str(pick_device(args.device))
    peers = list(PEERS)[: 1 if device == "cpu" else None] if args.peers is None else args.peers

    for source, kind in product(args.data, args.kinds):
        with tempfile.TemporaryDirectory() as folder:
            data = write_set(source, kind, Path(folder), args.photos)
            photos = len(list(Path(folder, "train/images").iterdir()))
            for size in args.sizes:
                jobs = {
                    name: dict(model=name.partition("+")[0], amp=False if "+" in name else None)
                    for name in args.models
                } | {name: PEERS[name] for name in peers}
                shared = dict(data=str(data), size=size, epochs=args.epochs, batch=args.batch_size)
                print(f"\n{source.name}, {kind}, {photos} photos, {size} px, {device}")
                compare({k: {**job, **shared, "device": device} for k, job in jobs.items()}, photos)


if __name__ == "__main__":
    main()
