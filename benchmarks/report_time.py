"""The seconds that the report adds to a test of 1,500 photos: a run's own, repeated.

python benchmarks/report_time.py RUN [--photos N]
"""

import argparse
import tempfile
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from mmplant import load
from mmplant.data.split_file import load_split
from mmplant.engine.runs import SPLIT
from mmplant.inference.scoring import Scorer

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--photos", type=int, default=1500)
    args = parser.parse_args()
    dataset = load_split(args.run / SPLIT)
    repeated = zip(range(args.photos), cycle(dataset.photos()))
    dataset.splits = {"test": [replace(photo, group=index) for index, photo in repeated]}
    scored = Scorer(load(args.run)).score(dataset)
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        from mmplant.reports.report import report_test  # its imports count too

        report_test(scored, args.run, Path(folder))
        print(f"{args.run.name}: {time.perf_counter() - start:.1f} s for {args.photos} photos")
