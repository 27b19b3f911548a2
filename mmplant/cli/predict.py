import argparse
from pathlib import Path
from typing import Any

from mmplant.cli import common


def add_runtime(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runtime",
        choices=["torch", "openvino", "onnxruntime"],
        help="default: the fastest that keeps the results the same",
    )


def add_tile(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--tile", action="store_true", help="look at large photos in tiles too, for small lesions")
    add("--tile-size", type=int, metavar="PX", help="a tile's side (default: the model's input)")


def tile_of(args: argparse.Namespace) -> bool | int:
    return args.tile if args.tile_size is None else args.tile_size


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("predict", help="run a model on photos and videos")
    add = parser.add_argument
    add("model", help=common.MODEL_HELP)
    add("photos", nargs="+", type=Path, metavar="PHOTO_OR_FOLDER", help="or a video")
    add("--out", required=True, type=Path, help="the folder for the results")
    add("--conf", type=float, default=0.25, help="the lowest score (default: %(default)s)")
    add("--max-det", type=int, help="the most boxes a photo (default: 300, or 300 a tile)")
    add("--every", type=int, default=1, metavar="N", help="take one video frame in N")
    add("--no-draw", action="store_true", help="write no drawn photos")
    add_tile(parser)
    add_runtime(parser)
    common.add_device(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmplant.inference.outputs import predict_to_folder
    from mmplant.inference.predictor import load

    predictor = load(args.model, args.device, args.runtime)
    options = (args.conf, args.max_det, not args.no_draw, tile_of(args), args.every)
    predict_to_folder(predictor, args.photos, args.out, *options)
    print(f"The results are in {args.out}")
