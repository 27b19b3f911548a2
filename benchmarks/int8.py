"""Each side's OpenVINO INT8 export of its own model: accuracy, and speed on 640 px photos.

    python benchmarks/int8.py DIR

DIR is an --out of `accuracy.py` that holds `default` and `ultralytics`. Ultralytics' model is
exported at each of --peer-sizes; ours keeps the size that it chose.
"""

import argparse
import json
import os
import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
from peer import score_peer
from predict_speed import MMPLANT, python
from tabulate import tabulate

from mmplant.data.split_file import parse_split
from mmplant.engine.models import read_model
from mmplant.engine.runs import SPLIT
from mmplant.inference.scoring import evaluate
from mmplant.ops.resize import Sizing

SPLITS, SIDE, ROUNDS = ["val", "test"], 640, 3


def write_photos(run: Path, folder: Path) -> None:
    folder.mkdir()
    held_out = [photo for split in SPLITS for photo in parse_split(run / SPLIT).splits[split]]
    for number, photo in enumerate(held_out):
        if max(photo.width, photo.height) == SIDE:
            shutil.copyfile(photo.path, folder / f"{number}{photo.path.suffix}")
        else:
            cv2.imwrite(str(folder / f"{number}.jpg"), Sizing(SIDE).read(photo.path)[0])


def export_peer(peer: Path, size: int, work: Path) -> Path:
    best = shutil.copyfile(peer / "train/weights/best.pt", work / f"peer{size}.pt")
    options = dict(format="openvino", int8=True, imgsz=size, data=str(peer / "data/data.yaml"))
    python("-c", f"import ultralytics as u; u.YOLO({str(best)!r}).export(**{options!r})")
    return work / f"peer{size}_int8_openvino_model"


def milliseconds(photos: Path, **job: object) -> float:
    job.update(device="cpu", repeats=3, folders={"photos": [str(photos)] * 2})
    os.environ.pop("OMP_NUM_THREADS", None)  # each side picks its own threads
    printed = python(Path(__file__).with_name("predict_speed_job.py"), json.dumps(job))
    return json.loads(printed.splitlines()[-1])["photos"][0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--peer-sizes", nargs="+", type=int, default=[320, 640])
    args = parser.parse_args()
    run, peer = args.runs.resolve() / "default-0", args.runs.resolve() / "ultralytics-0"
    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        write_photos(run, photos := work / "photos")
        python(*MMPLANT, "export", run, "--format", "openvino", "--int8", "--out", work / "ours")
        scores = [evaluate(work / "ours", None, split=SPLITS).metrics]
        jobs = [dict(side="mmplant", model=str(work / "ours"))]
        for size in args.peer_sizes:
            export = export_peer(peer, size, work)
            scores.append(score_peer(export, peer, SPLITS, size, "cpu"))
            jobs.append(dict(side="ultralytics", model=str(export), imgsz=size))
        rounds = [[milliseconds(photos, **job) for job in jobs] for _ in range(ROUNDS)]
    sizes, times = [read_model(run)[0].img_size, *args.peer_sizes], zip(*rounds, strict=True)
    rows = [
        [job["side"], size, score["mAP50"], score["mAP50_95"], median(own)]
        for job, size, score, own in zip(jobs, sizes, scores, times, strict=True)
    ]
    print(tabulate(rows, ["INT8", "input", "mAP50", "mAP50-95", "ms a photo"], "github", ".3f"))


if __name__ == "__main__":
    main()
