"""A classifier's training and prediction speed beside Ultralytics' YOLO11n-cls, in turn.

    python benchmarks/classifier_speed.py DATA [--sizes 128 224] [--kinds plain 12mp]

`yolo11-n-cls` is the same network as the peer's. `12mp` enlarges the photos to 4032x3024. Each
side trains with its own default augmentation. Prediction includes reading the files.
"""

import argparse
import os
import tempfile
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from tabulate import tabulate
from train_speed import PEERS, compare

import mmplant
from mmplant.compat.devices import pick_device
from mmplant.data.photos import find_photos, read_photo
from mmplant.data.splits import DataOptions, prepare_split

PEER = "yolo11n-cls.yaml"


def write_set(source: Path, kind: str, folder: Path, limit: int | None) -> None:
    dataset = prepare_split(source, DataOptions())

    def write(split: str, number: int) -> None:
        photo = dataset.splits[split][number]
        file = folder / split / dataset.classes[photo.labels[0]] / f"{number}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        if kind == "plain":
            file.write_bytes(photo.path.read_bytes())
        else:
            cv2.imwrite(str(file), cv2.resize(read_photo(photo.path)[0], (4032, 3024)))

    with ThreadPoolExecutor() as pool:
        for split, count in {"train": limit, "val": limit and limit // 8}.items():
            chosen = np.random.default_rng(0).permutation(len(dataset.splits[split]))[:count]
            list(pool.map(write, [split] * len(chosen), chosen))


def rate(work: Callable[[], object], photos: int) -> float:
    """Photos a second in the best of three passes, the first of which fills any cache."""
    return photos / min(timeit.repeat(work, number=1, repeat=3))


def loader_rate(data: Path, size: int) -> float:
    """Our data pipeline alone, in one process."""
    from mmplant.datasets.batches import collate
    from mmplant.engine.config import load_config
    from mmplant.registry import DATASETS

    cfg = load_config("imnm").train_dataloader.dataset
    dataset = DATASETS.build(dict(cfg, data_root=str(data), img_size=size))
    batches = np.array_split(np.arange(len(dataset)), -(-len(dataset) // 32))

    def epoch() -> None:
        for batch in batches:
            collate([dataset[index] for index in batch])

    return rate(epoch, len(dataset))


def peer_rates(files: list[str], size: int, device: str) -> dict[str, float]:
    """On torch and, on a CPU, exported to OpenVINO; each at its faster batch size."""
    import torch
    from ultralytics import YOLO

    def at_best(model: YOLO, *batches: int) -> float:
        def run(batch: int) -> None:
            for start in range(0, len(files), batch):
                model.predict(
                    files[start : start + batch], imgsz=size, device=device, verbose=False
                )
                torch.set_num_threads(os.cpu_count())  # it would leave a core free

        return max(rate(partial(run, batch), len(files)) for batch in batches)

    model = YOLO(PEER)
    rates = {"ultralytics": at_best(model, 8, 32)}
    if device == "cpu":
        exported = YOLO(PEER).export(format="openvino", imgsz=size, dynamic=True, batch=8)
        rates["ultralytics-openvino"] = at_best(YOLO(exported, "classify"), 1, 8)
    return rates


def time_both(args: argparse.Namespace, data: Path, size: int, device: str) -> None:
    runs = {name: data.parent / f"{name}-{size}" for name in args.models}
    jobs = {name: dict(model=name, work_dir=str(run)) for name, run in runs.items()}
    jobs |= {name: {**PEERS[name], "model": PEER} for name in args.peers}
    shared = dict(data=str(data), size=size, epochs=args.epochs, batch=32, device=device)
    compare({name: job | shared for name, job in jobs.items()}, len(find_photos([data / "train"])))
    print(f"\nOur data pipeline alone, in one process: {loader_rate(data, size):.0f} photos/s\n")

    files = list(map(str, find_photos([data / "train"])[: args.predict]))
    rates = {
        name: rate(partial(mmplant.load(run, device).predict, files), len(files))
        for name, run in runs.items()
    } | peer_rates(files, size, device)
    print(tabulate(rates.items(), ["predicting", "photos/s"], "github", floatfmt=".1f"), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--kinds", nargs="+", choices=["plain", "12mp"], default=["plain"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[128, 224])
    parser.add_argument("--models", nargs="+", default=["yolo11-n-cls", "imnm-pretrained", "imnm"])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS)[:2])
    parser.add_argument("--photos", type=int, help="train on this many only")
    parser.add_argument("--predict", type=int, default=128, help="predict this many at most")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--device")
    args = parser.parse_args()
    source, device, home = args.data.resolve(), str(pick_device(args.device)), Path.cwd()
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0")

    for kind in args.kinds:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)  # Ultralytics exports into it
            write_set(source, kind, Path(folder, "data"), args.photos)
            for size in args.sizes:
                print(f"\n{source.name}, {kind}, {size} px, {device}")
                time_both(args, Path(folder, "data"), size, device)
            os.chdir(home)


if __name__ == "__main__":
    main()
