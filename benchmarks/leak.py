"""How much a split by file inflates a score, on a set that holds edited copies of its photos.

    python benchmarks/leak.py DATA --out DIR [--epochs N]

One file of each of a quarter of the training scenes is held out. The default model is then trained
twice on as many files: once with the other files of those scenes, and once with none of them.
"""

import argparse
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from tabulate import tabulate

from mmplant.data.splits import DataOptions, prepare_split
from mmplant.data.write import write_dataset
from mmplant.engine.runs import Run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=25)
    args = parser.parse_args()
    dataset, rng = prepare_split(args.data, DataOptions()), np.random.default_rng(0)
    photos = list(rng.permutation(dataset.splits["train"]))
    scenes = {photo.scene: photo for photo in photos}
    held = list(rng.permutation(list(scenes.values()))[: len(scenes) // 4])
    taken = {photo.scene for photo in held}
    clean = [photo for photo in photos if photo.scene not in taken]
    copies = [photo for photo in photos if photo.scene in taken and photo not in held]
    trains = {"clean": clean, "leaking": (copies + clean)[: len(clean)]}
    runs, half = [], {"OMP_NUM_THREADS": str(max(os.cpu_count() // 2, 1))}
    for name, train in trains.items():
        data = args.out / f"{name}-data"
        write_dataset(replace(dataset, splits=dict(train=train, val=held)), data)
        options = ["--data", data, "--work-dir", args.out / name, "--epochs", args.epochs]
        # Scored once, so that the held-out files choose no checkpoint.
        options += ["--keep-split", "--cfg-options", f"train_cfg.val_interval={args.epochs}"]
        command = [sys.executable, "-m", "mmplant", "train", "--no-report", *map(str, options)]
        runs.append(subprocess.Popen(command, stdout=sys.stderr, env=os.environ | half))
    if {run.wait() for run in runs} != {0}:
        sys.exit("A run failed.")
    scores = {name: Run(args.out / name).metrics for name in trains}
    rows = [[name, x["mAP50"], x["mAP50_95"]] for name, x in scores.items()]
    print(f"{len(clean)} files to train on, {len(held)} held out, {len(copies)} leaking")
    print(tabulate(rows, ["split", "mAP50", "mAP50-95"], "github", ".3f"))


if __name__ == "__main__":
    main()
