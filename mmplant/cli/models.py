import argparse
import json
from typing import Any


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("models", help="list the models' short names")
    parser.add_argument("--json", action="store_true")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from tabulate import tabulate

    from mmplant.engine.catalogue import catalogue

    if args.json:
        print(json.dumps([entry._asdict() for entry in catalogue()], indent=1, default=str))
    else:
        rows = [
            (name, task, f"mmplant::{file.parent.name}/{file.name}")
            for name, task, file in catalogue()
        ]
        print(tabulate(rows, ["name", "task", "to inherit it"]))
