import argparse
import os
from typing import Any

from mmplant.cli import common


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("test", help="score a model on labelled photos")
    parser.add_argument("model", help=common.MODEL_HELP)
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
    add("--class-map", help="the model's names for the data's: OLD=NEW,... or a file")
    add("--unlabelled", choices=["skip", "background"], help="photos with no label file")
    common.add_device(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmplant.data.splits import read_class_map

    options = common.given(args, "split", "out", "conf", "max_det", "unlabelled", "device")
    if args.class_map:
        options["class_map"] = read_class_map(args.class_map)
    if "config" in args:
        from mmplant.inference.config_scoring import score_config

        options.update(cfg_options=common.cfg_options(args), launcher=args.launcher)
        metrics = score_config(args.config, args.model, args.data, **options)
    else:
        from mmplant.verbs import test

        metrics = test(args.model, args.data, **options)
    if os.environ.get("RANK", "0") == "0":
        common.print_metrics(metrics)
