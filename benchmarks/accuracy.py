"""Accuracy and training time, with every model scored by our evaluator.

    python benchmarks/accuracy.py DATA --out DIR [--models NAME ...] [--seeds N ...] [--jobs N]

`default` is `mmplant train` with no config, and `default:N` the same for N epochs. `ultralytics` is
its YOLO11n with its own recipe on the same split, from scratch unless --peer-weights is given.
Runs that have finished in DIR are not trained again.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from peer import score_peer, train_peer
from tabulate import tabulate

SPLITS = {"val+test": ["val", "test"], "test": ["test"]}
METRICS = ("mAP50", "mAP50_95")


def train(args: argparse.Namespace, model: str, seed: int, folder: Path) -> None:
    options = dict(img_size=args.img_size, epochs=args.epochs, batch_size=16, seed=seed)
    if model == "ultralytics":
        train_peer(args.data, folder, args.peer_weights, args.device, **options)
        return
    import mmplant

    name, _, epochs = model.partition(":")
    if name == "default":
        name, options = None, dict(epochs=int(epochs) if epochs else None, seed=seed)
    mmplant.train(name, args.data, work_dir=folder, device=args.device, **options)


def score(args: argparse.Namespace, model: str, folder: Path, splits: list[str]) -> dict:
    if model == "ultralytics":
        best = folder / "train/weights/best.pt"
        return score_peer(best, folder, splits, args.img_size, args.device)
    from mmplant.inference.scoring import evaluate

    return evaluate(folder, args.data, split=splits, device=args.device, runtime="torch").metrics


def folder_of(out: Path, model: str, seed: int) -> Path:
    return out.resolve() / f"{model.replace(':', '-e')}-{seed}"


def run_one(args: argparse.Namespace, model: str, seed: int) -> None:
    folder = folder_of(args.out, model, seed)
    if not (clock := folder / "seconds").exists():
        began = time.time()
        train(args, model, seed, folder)
        clock.write_text(str(time.time() - began))
    scores = {name: score(args, model, folder, splits) for name, splits in SPLITS.items()}
    folder.with_suffix(".json").write_text(json.dumps(scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--models", nargs="+", default=["ultralytics", "default"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--img-size", type=int, default=320, help="for all but the default")
    parser.add_argument("--epochs", type=int, default=30, help="for all but the default")
    parser.add_argument("--peer-weights", type=Path, help="such as yolo11n.pt")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, which spoils the times")
    parser.add_argument("--device")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    if args.one:
        run_one(args, args.one[0], int(args.one[1]))
        return

    def launch(job: tuple[str, int]) -> list:
        folder = folder_of(args.out, *job)
        threads = {"OMP_NUM_THREADS": str(max(os.cpu_count() // args.jobs, 1))}
        with folder.with_suffix(".log").open("a") as log:
            command = [sys.executable, *sys.argv, "--one", *map(str, job)]
            if subprocess.call(command, stdout=log, stderr=log, env=os.environ | threads):
                return [*job, f"failed: see {log.name}"]
        scores = json.loads(folder.with_suffix(".json").read_text())
        row = [*job, round(float((folder / "seconds").read_text()))]
        row += [scores[split][metric] for split, metric in product(SPLITS, METRICS)]
        print(row, file=sys.stderr)
        return row

    with ThreadPoolExecutor(args.jobs) as pool:
        rows = list(pool.map(launch, product(args.models, args.seeds)))
    heads = ["model", "seed", "seconds", *map(" ".join, product(SPLITS, METRICS))]
    print(tabulate(rows, heads, "github", ".3f"))


if __name__ == "__main__":
    main()
