import argparse
from pathlib import Path
from typing import Any

from mmplant.cli import common


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("export", help="write a model for ONNX Runtime or OpenVINO")
    add = parser.add_argument
    add("model", help="a run folder (its best checkpoint) or a checkpoint")
    add("--format", required=True, choices=["onnx", "openvino"])
    add("--out", required=True, type=Path, help="a new folder for the export")
    add("--int8", action="store_true", help="smaller and faster; calibrated on training photos")
    add("--data", help="the photos to calibrate and check on (default: the run's own)")
    common.add_device(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmplant.export.exporting import export

    file = export(
        args.model, args.format, args.out, int8=args.int8, data=args.data, device=args.device
    )
    print(f"The export is {file}")
