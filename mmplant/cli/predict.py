import argparse
import sys
from pathlib import Path
from typing import Any

from mmplant.cli import common


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("predict", help="run a model on photos")
    add = parser.add_argument
    add("model", help=common.MODEL_HELP)
    add("photos", nargs="+", type=Path, metavar="PHOTO_OR_FOLDER")
    add("--out", required=True, type=Path, help="the folder for the results")
    add("--conf", type=float, default=0.25, help="the lowest score (default: %(default)s)")
    add("--max-det", type=int, default=300, help="the most boxes a photo (default: %(default)s)")
    add("--no-draw", action="store_true", help="write no drawn photos")
    common.add_device(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmplant.inference.outputs import predict_to_folder
    from mmplant.inference.predictor import load

    predictor = load(args.model, args.device)
    failed = predict_to_folder(
        predictor, args.photos, args.out, args.conf, args.max_det, not args.no_draw
    )
    for prediction in failed:
        print(prediction.error, file=sys.stderr)
    print(f"The results are in {args.out}")
