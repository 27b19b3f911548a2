import argparse
import sys
from pathlib import Path
from typing import Any

from mmplant.cli import common
from mmplant.errors import InputError


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("explain", help="draw heat maps of what a model looks at")
    add, several = parser.add_argument, dict(nargs="+", action="extend", default=[])
    add("model", help="a run folder (its best checkpoint) or a checkpoint")
    add("photos", nargs="*", type=Path, metavar="PHOTO_OR_FOLDER")
    add("--out", type=Path, help="the folder for the pictures")
    add(
        "--method",
        choices=["gradcam", "layercam"],
        help="default: layercam for a detector, gradcam for a classifier",
        **several,
    )
    add("--layer", help="a * joins layers, as in 'backbone.stages.*'", **several)
    add("--list-layers", action="store_true", help="print the names that --layer takes")
    add("--compare", metavar="MODEL", help="more models, drawn beside the first", **several)
    add("--class", dest="label", metavar="NAME", help="explain this class, or only its boxes")
    add("--box", type=int, metavar="N", help="explain only the box with the Nth best score")
    add("--conf", type=float, help="the lowest score of a box to explain (default: 0.25)")
    add("--no-prototypes", action="store_true", help="skip the photos nearest each prototype")
    common.add_device(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    if not (args.list_layers or (args.photos and args.out)):
        raise InputError("Give photos and a folder: mmplant explain MODEL PHOTO ... --out DIR")
    from tabulate import tabulate

    from mmplant.explain.folder import explain_to_folder
    from mmplant.explain.heat import METHODS, Explainer
    from mmplant.explain.targets import Choice

    explainers = [Explainer(model, args.device) for model in (args.model, *args.compare)]
    if args.list_layers:
        for explainer in explainers:
            rows = [
                (name, ", ".join("x".join(map(str, shape)) for shape in shapes))
                for name, shapes in explainer.layers.items()
            ]
            print(tabulate(rows, [f"layer of {explainer.card.name}", "maps"]))
            for method in METHODS:
                print(f"The default for {method} is {explainer.default_layer(method)}")
        return
    choice = Choice(**common.given(args, "label", "box", "conf"))
    for error in explain_to_folder(
        explainers, args.photos, args.out, args.layer, args.method, choice, not args.no_prototypes
    ):
        print(error, file=sys.stderr)
    print(f"The heat maps are in {args.out}")
