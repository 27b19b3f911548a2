"""Prediction speed, from JPEG files to results, on the same cores for every side.

    python benchmarks/predict_speed.py RUN [RUN ...] --data DATA

Of the `--parts`, `peer` sets the first run, a YOLO11, beside Ultralytics with the same weights,
and `int8` does so for each side's OpenVINO INT8 export. `ways` times every run through Python,
the command and HTTP, and one photo from a cold start.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import cv2
import numpy as np
from peer import OFFLINE
from predict_speed_peer import write_peer
from sets import COLLAGES, collage, write_set
from tabulate import tabulate

from mmplant.compat.checkpoints import read_checkpoint, write_checkpoint
from mmplant.compat.devices import pick_device
from mmplant.data.splits import DataOptions, prepare_split
from mmplant.engine.runs import BEST, SPLIT
from mmplant.inference.runtimes.base import installed

KINDS = ("640 px", "12 MP")
CLASSIFIER_SIZE = 256
MMPLANT = ("-m", "mmplant")


def python(*args: object) -> str:
    done = subprocess.run([sys.executable, *map(str, args)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout[-2000:] + done.stderr[-3000:])
    return done.stdout


def seconds(*args: object) -> float:
    began = time.perf_counter()
    python(*args)
    return time.perf_counter() - began


class Bench:
    """What it prepares stays in `work`, so a second run with the same folder only measures."""

    def __init__(self, work: Path, data: Path, device: str, photos: int, size: int) -> None:
        self.work, self.data, self.device, self.size = work, data, device, size
        self.counts = dict(zip(KINDS, (photos, photos // 2), strict=True))
        # To warm up on, and to time.
        self.folders = {
            kind: [str(self._photos(kind, count)) for count in (16, self.counts[kind])]
            for kind in KINDS
        }

    def _photos(self, kind: str, count: int) -> Path:
        folder, distinct = self.work / f"{kind} x{count}", self.work / kind
        if not distinct.exists():
            splits = prepare_split(self.data, DataOptions()).splits
            held_out, rng = splits["val"] + splits.get("test", []), np.random.default_rng(0)
            distinct.mkdir(parents=True)
            for number, photo in enumerate(held_out if kind == KINDS[0] else held_out[:8]):
                if kind == KINDS[0]:
                    shutil.copyfile(photo.path, distinct / f"{number}.jpg")
                    continue
                columns, rows, size = COLLAGES["12mp"]
                pixels = collage(list(rng.choice(held_out, columns * rows)), columns, size)[0]
                # Without a sensor's noise, the file would decode faster than a phone's.
                pixels = cv2.add(
                    pixels, rng.integers(0, 14, (*size[::-1], 1), np.uint8).repeat(3, 2)
                )
                cv2.imwrite(str(distinct / f"{number}.jpg"), pixels, [cv2.IMWRITE_JPEG_QUALITY, 90])
        if not folder.exists():
            folder.mkdir()
            for number, file in enumerate(islice(cycle(sorted(distinct.iterdir())), count)):
                os.link(file, folder / f"{number}.jpg")
        return folder

    def model(self, run: Path) -> Path:
        """A copy of the run. It takes the benchmark's input size, whatever it was trained at."""
        copy = self.work / f"{run.name}-{self.size}"
        if not copy.exists():
            checkpoint = read_checkpoint(run / BEST)
            card = checkpoint["meta"]["mmplant"]
            card["img_size"] = self.size if card["task"] == "detection" else CLASSIFIER_SIZE
            write_checkpoint(checkpoint, copy / BEST)
            shutil.copy(run / SPLIT, copy)
        return copy

    def export(self, model: Path, *options: object) -> Path:
        out = model.with_name(model.name + ("-int8" if options else "-export"))
        if not (out / "model.xml").exists():
            python(*MMPLANT, "export", model, "--format", "openvino", "--out", out, *options)
        return out

    def export_peer(self, peer: Path, int8: bool) -> Path:
        out = peer.with_name(f"{peer.stem}{'_int8' * int8}_openvino_model")
        if not out.exists():
            options = dict(format="openvino", imgsz=self.size, device="cpu")
            if int8:
                data = write_set(self.data, "plain", Path(tempfile.mkdtemp(dir=self.work)), 16)
                options.update(int8=True, data=str(data))
            python("-c", f"import ultralytics as u; u.YOLO({str(peer)!r}).export(**{options!r})")
        return out

    def job(self, side: str, model: Path, repeats: int = 3, **options: object) -> dict:
        """For each kind of photo, the median milliseconds and the boxes a photo."""
        job = dict(options, side=side, model=str(model), device=self.device, folders=self.folders)
        job["repeats"] = repeats
        if side == "ultralytics":
            job["imgsz"] = self.size
        script = Path(__file__).with_name("predict_speed_job.py")
        return json.loads(python(script, json.dumps(job)).splitlines()[-1])

    def command(self, model: Path, photos: object, *options: str) -> float:
        with tempfile.TemporaryDirectory() as out:
            options = ("--out", out, "--device", self.device, *options)
            return seconds(*MMPLANT, "predict", model, photos, *options)

    def http(self, model: Path) -> list[str]:
        """Milliseconds a photo, for one client and for twenty."""
        command = [*MMPLANT, "serve", model, "--port", "0", "--device", self.device]
        with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as server:
            try:
                url = server.stdout.readline().split()[-1].decode() + "/predict"
                opener, cells = build_opener(ProxyHandler({})), []
                for clients in (1, 20):
                    times = []
                    for _, folder in self.folders.values():
                        bodies = [file.read_bytes() for file in Path(folder).iterdir()]
                        began = time.perf_counter()
                        with ThreadPoolExecutor(clients) as pool:
                            list(pool.map(lambda body: opener.open(url, body).read(), bodies))
                        times.append(1000 * (time.perf_counter() - began) / len(bodies))
                    cells.append(pair(times))
                return cells
            finally:
                server.terminate()


def pair(values: list[float]) -> str:
    return " / ".join(f"{value:.1f}" for value in values)


def compare(results: dict[str, dict]) -> None:
    """In brackets, how many times faster the first row is."""
    first, rows = next(iter(results.values())), []
    for name, row in results.items():
        ratios = ["" if row is first else f" ({row[k][0] / first[k][0]:.2f}x)" for k in KINDS]
        cells = [f"{row[kind][0]:.1f}{ratio}" for kind, ratio in zip(KINDS, ratios, strict=True)]
        rows.append([name, *cells, pair([row[kind][1] for kind in KINDS])])
    print(tabulate(rows, ["ms a photo", *KINDS, "boxes a photo"], "github"), "\n", flush=True)


def ways(bench: Bench, runs: list[Path]) -> None:
    one, rows = next(Path(bench.folders[KINDS[0]][0]).iterdir()), []
    serves, exports = installed("uvicorn"), installed("openvino") and bench.device == "cpu"
    for run in runs:
        model = bench.model(run)
        times = bench.job("mmplant", model, repeats=1)
        commands = [bench.command(model, bench.folders[k][1]) / bench.counts[k] for k in KINDS]
        rows.append(
            [
                run.name,
                pair([times[kind][0] for kind in KINDS]),
                pair([1000 * value for value in commands]),
                *(bench.http(model) if serves else [None, None]),
                bench.command(bench.export(model), one) if exports else None,
                bench.command(model, one),
                bench.command(model, one, "--runtime", "torch"),
            ]
        )
    heads = ["Python", "command, drawing", "HTTP", "HTTP, 20 clients"]
    colds = ["cold s: export", "run", "run on torch"]
    print(tabulate(rows, [f"ms a photo, {' / '.join(KINDS)}", *heads, *colds], "github", ".2f"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="a detection set of 640 px photos")
    parser.add_argument("--parts", nargs="+", choices=["peer", "int8", "ways"])
    parser.add_argument("--photos", type=int, help="default: 96, or 320 on a GPU; half at 12 MP")
    parser.add_argument("--img-size", type=int, default=640)
    parser.add_argument("--work", type=Path, help="keeps the photos and exports for the next run")
    parser.add_argument("--device")
    args = parser.parse_args()
    device = str(pick_device(args.device))
    on_cpu = device == "cpu"
    parts = args.parts or ["peer", "ways", *(["int8"] if on_cpu and installed("nncf") else [])]

    with tempfile.TemporaryDirectory() as scratch:
        work = (args.work or Path(scratch)).absolute()
        os.environ.update(OFFLINE, MMPLANT_CACHE=str(work / "cache"), YOLO_CONFIG_DIR=scratch)
        bench = Bench(
            work, args.data, device, args.photos or (96 if on_cpu else 320), args.img_size
        )
        sizes = [np.mean([f.stat().st_size for f in (work / k).iterdir()]) / 1e6 for k in KINDS]
        print(f"{device}, {os.cpu_count()} cores; files of {sizes[0]:.2f} and {sizes[1]:.1f} MB\n")
        model = bench.model(args.runs[0])
        peer = model.with_name(f"{model.name}.pt")
        if parts != ["ways"] and not peer.exists():
            write_peer(model, peer)
        os.environ.pop("OMP_NUM_THREADS", None)  # each side picks its own threads
        if "peer" in parts:
            results = {"mmplant": bench.job("mmplant", model)}
            results["Ultralytics"] = bench.job("ultralytics", peer)
            if not on_cpu:
                results["Ultralytics, batch 16"] = bench.job("ultralytics", peer, batch=16)
            elif installed("openvino"):
                exported = bench.export_peer(peer, int8=False)
                results["Ultralytics, OpenVINO export"] = bench.job("ultralytics", exported)
            compare(results)
        if "int8" in parts:
            exports = bench.export(model, "--int8", "--data", args.data)
            theirs = bench.job("ultralytics", bench.export_peer(peer, int8=True))
            compare({"mmplant, INT8": bench.job("mmplant", exports), "Ultralytics, INT8": theirs})
        if "ways" in parts:
            ways(bench, args.runs)


if __name__ == "__main__":
    main()
