import argparse
import os
from typing import Any

from mmplant.cli import common
from mmplant.cli.data import add_data_arguments, data_overrides


def add_parser(subparsers: Any) -> None:
    add_arguments(subparsers.add_parser("train", help="train a model on labelled photos"))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "config",
        nargs="?",
        help="a config file or a name from `mmplant models` (default: one for the data's task)",
    )
    add("--data", help="the dataset's folder or its data.yaml")
    add("--work-dir", help="the run folder (default: a new one in work_dirs)")
    add("--epochs", type=int, help="rescales the whole schedule")
    add("--img-size", type=int, help="the input's longer side, in pixels")
    add("--batch-size", type=int, help="photos a step, on each device")
    add("--weights", help="an earlier run, a checkpoint, an Ultralytics .pt file, or none")
    add("--patience", type=int, help="stop after this many epochs with no better score")
    add("--seed", type=int, help="of the weights and the augmentation, not of the split")
    add("--resume", action="store_true", help="go on from the run folder's last epoch")
    add(
        "--amp",
        action=argparse.BooleanOptionalAction,
        help="mixed precision (default: where it is faster)",
    )
    add("--no-report", dest="report", action="store_false", help="write no report.html")
    add_data_arguments(parser)
    common.add_device(parser)
    common.add_openmmlab_arguments(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    options = common.given(
        args,
        *("work_dir", "epochs", "img_size", "batch_size", "weights", "patience", "seed"),
        *("resume", "amp", "device", "launcher", "report"),
    )
    options |= data_overrides(args)
    from mmplant.engine.runs import METRICS
    from mmplant.verbs import train

    result = train(args.config, args.data, cfg_options=common.cfg_options(args), **options)
    if os.environ.get("RANK", "0") == "0":
        if (result.folder / METRICS).exists():
            common.print_metrics(result.metrics)
        print(f"The run is in {result.folder}")
