import argparse
import os
from typing import Any

from mmplant.cli import common
from mmplant.cli.predict import add_runtime, add_tile, tile_of


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("test", help="score a model on labelled photos")
    parser.add_argument("model", help=common.MODEL_HELP)
    add_runtime(parser)
    _add_options(parser)


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    """The form of tools/test.py."""
    parser.add_argument("config", help="a config file or a name from `mmplant models`")
    parser.add_argument("model", metavar="checkpoint", help=common.MODEL_HELP)
    common.add_openmmlab_arguments(parser)
    _add_options(parser)


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", help="the dataset's folder or its data.yaml (default: the run's own)")
    add("--split", nargs="+", action="extend", help="scored as one (default: test, or else val)")
    add("--out", "--work-dir", help="default: a new test folder in the run folder")
    add(
        "--conf", type=float, help="the score from which precision and recall count (default: 0.25)"
    )
    add("--max-det", type=int, help="the most boxes a photo, kept and scored (default: 300)")
    add(
        "--class-map",
        action="append",
        help="the model's names for the data's: OLD=NEW,..., a file, or tomato-village-to-plantdoc",
    )
    add("--unlabelled", choices=["skip", "background"], help="photos with no label file")
    add("--robustness", action="store_true", help="also score blurred, badly lit and JPEG copies")
    add_tile(parser)
    add("--no-report", dest="report", action="store_false", help="write no report.html")
    common.add_device(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmplant.verbs import test

    options = common.given(
        args,
        *("split", "out", "conf", "max_det", "class_map", "unlabelled"),
        *("robustness", "report", "device"),
    )
    if "config" in args:
        options.update(
            config=args.config, cfg_options=common.cfg_options(args), launcher=args.launcher
        )
    else:
        options.update(runtime=args.runtime)
    metrics = test(args.model, args.data, tile=tile_of(args), **options)
    if os.environ.get("RANK", "0") == "0":
        common.print_metrics(metrics)
        if "robustness" in metrics:
            _print_robustness(metrics)


def _print_robustness(metrics: dict[str, Any]) -> None:
    from tabulate import tabulate

    name = "mAP50" if "mAP50" in metrics else "accuracy"
    rows = [
        [kind, *(grade[name] for grade in grades)] for kind, grades in metrics["robustness"].items()
    ]
    print(f"\n{name} on corrupted photos, against {metrics[name]:.3f} on the photos as they are:")
    print(tabulate(rows, ["fault", "mild", "medium", "severe"], floatfmt=".3f"))
