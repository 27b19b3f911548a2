import argparse
from pathlib import Path
from typing import Any

from mmplant.cli import common


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "add-class", help="teach a classifier a new class from a few photos, with no training"
    )
    add = parser.add_argument
    add("model", help="a run folder or a checkpoint of imnm or imnm-pretrained")
    add("photos", nargs="+", type=Path, metavar="PHOTO_OR_FOLDER", help="all of the new class")
    add("--name", required=True, help="the new class's name")
    add("--out", required=True, type=Path, help="a new folder for the new model")
    common.add_device(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmplant.engine.add_class import add_class

    folder = add_class(args.model, args.photos, name=args.name, out=args.out, device=args.device)
    print(f"The new model is in {folder}")
