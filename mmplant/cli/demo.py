import argparse
from pathlib import Path
from typing import Any

from mmplant.cli import common

EPOCHS = 12


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("demo", help="train, score and predict on synthetic leaves")
    parser.add_argument("--work-dir", type=Path, help="default: a new folder in work_dirs")
    common.add_device(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmplant import load, synthetic, test, train
    from mmplant.data.files import require_empty
    from mmplant.engine.runs import new_folder
    from mmplant.inference.outputs import DRAWN, predict_to_folder

    folder = args.work_dir or new_folder(Path("work_dirs"), "demo")
    require_empty(folder)
    print("Drawing synthetic leaves. Scores on them say nothing about real photos.", flush=True)
    data = synthetic.write_leaves(folder / "synthetic-leaves")
    train(
        "tdd-yolo-n",
        data,
        work_dir=folder,
        epochs=EPOCHS,
        img_size=synthetic.SIZE,
        device=args.device,
    )
    common.print_metrics(test(folder, data, device=args.device))
    out = folder / "predictions"
    predict_to_folder(load(folder, args.device), [data / "test/images"], out, 0.25, 300)
    print(f"Predictions on the synthetic test leaves are drawn in {out / DRAWN}")
