"""Arguments and messages that several commands share."""

import argparse
from typing import Any

MODEL_HELP = "a run folder (its best checkpoint), a checkpoint or an export"


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: a GPU if there is one)")


def add_openmmlab_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cfg-options", nargs="+", action="extend", metavar="K=V", help="override config settings"
    )
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    parser.add_argument("--local_rank", "--local-rank", type=int, help=argparse.SUPPRESS)


def cfg_options(args: argparse.Namespace) -> dict[str, Any]:
    from mmengine import DictAction

    from mmplant.errors import InputError

    parsed = argparse.Namespace()
    try:
        DictAction([], "options")(None, parsed, args.cfg_options)
    except (ValueError, AssertionError):
        raise InputError("--cfg-options takes KEY=VALUE pairs, such as img_size=320.") from None
    return parsed.options


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The named arguments that the user set, so that each default is written once."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def print_metrics(metrics: dict[str, Any]) -> None:
    from tabulate import tabulate

    if "per_class" not in metrics:  # from a config's own evaluator
        print(tabulate(metrics.items()))
        return
    if "split" in metrics:
        print(f"Scores on the {metrics['split']} split ({metrics['photos']} photos):")
    by_class = metrics["per_class"]
    columns = [key for key in next(iter(by_class.values())) if key in metrics]
    total = dict(metrics, instances=sum(row["instances"] for row in by_class.values()))
    rows = [
        [name, row["instances"], *map(row.get, columns)]
        for name, row in [*by_class.items(), ("all", total)]
    ]
    print(tabulate(rows, ["class", "instances", *columns], floatfmt=".3f", missingval="-"))
    if "conf" in metrics:
        print(
            f"Precision, recall and F1 count boxes with a score from {metrics['conf']}, at IoU 0.5."
        )
    if metrics.get("leaking"):
        print("LEAKING: some of these photos, or copies of them, were trained on.")
