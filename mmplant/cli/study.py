import argparse
import sys
from typing import Any

from mmplant.cli import common
from mmplant.cli.data import add_data_arguments, data_overrides
from mmplant.paths import CONFIGS


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("study", help="compare models or settings, in one table")
    shipped = ", ".join(sorted(file.stem for file in CONFIGS.glob("_studies/*.py")))
    add = parser.add_argument
    several: dict[str, Any] = dict(nargs="+", action="extend")
    add("study", help=f"a study's file, or one of: {shipped}")
    add("--data", required=True, metavar="[NAME=]DATA", help="a table for each", **several)
    add("--work-dir", help="run it again to go on (default: work_dirs/STUDY)")
    add("--runs", metavar="DIR", help="studies can share it (default: runs in the work dir)")
    add("--seeds", type=int, metavar="N", help="each variant runs with each", **several)
    add("--epochs", type=int, help="for all variants; the fewest, if the study varies them")
    add("--img-size", type=int, help="for all variants; the smallest, if the study varies it")
    add("--batch-size", type=int, help="photos a step")
    add("--patience", type=int, help="stop a run after this many epochs with no better score")
    add("--weights", metavar="[VARIANT=]MODEL", help="to start from, or none", **several)
    add("--amp", action=argparse.BooleanOptionalAction, help="mixed precision (default: on a GPU)")
    add("--split", help="to score, as one (default: test, or else val)", **several)
    add("--device", "--devices", help="a run on each at once (default: one GPU if any)", **several)
    add("--cfg-options", metavar="K=V", help="override settings of every config", **several)
    add_data_arguments(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    options = common.given(args, "work_dir", "runs", "seeds", "split", "epochs", "img_size")
    options |= common.given(args, "batch_size", "patience", "amp") | data_overrides(args)
    pairs = (item.split("=", 1) if "=" in item else ("", item) for item in args.weights or ())
    devices = [name for item in args.device or () for name in item.split(",")]
    from mmplant.studies.run import run_study

    outcome = run_study(
        args.study,
        args.data,
        devices=devices,
        weights=dict(pairs),  # type: ignore[arg-type]
        cfg_options=common.cfg_options(args),
        **options,
    )
    print(f"{outcome.text}\nThe tables and report.html are in {outcome.folder}")
    if outcome.failures:
        print("error: some runs failed. The same command tries them again.", file=sys.stderr)
    return int(bool(outcome.failures))
