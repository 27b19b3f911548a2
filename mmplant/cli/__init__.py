"""The `mmplant` command. Each module adds its arguments, and imports the rest only to run."""

import argparse
import logging
import sys
from collections.abc import Sequence
from importlib import import_module

from mmplant import __version__
from mmplant.errors import InputError

COMMANDS = (
    "demo",
    "models",
    "train",
    "test",
    "predict",
    "explain",
    "export",
    "serve",
    "add_class",
    "data",
    "study",
)


def run(parser: argparse.ArgumentParser, argv: Sequence[str] | None = None) -> int:
    """Runs the parsed command, and turns a mistake in the input into a short message."""
    args = parser.parse_args(argv)
    logging.raiseExceptions = False  # a full disk is reported once, not for each line of the log
    try:
        return args.run(args) or 0
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        hint = " Add --resume to go on from the last whole epoch." if "resume" in args else ""
        print(f"\nStopped.{hint}", file=sys.stderr)
        return 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "mmplant", description="Find and name plant diseases in photos."
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        import_module(f".{command}", __name__).add_parser(subparsers)
    return run(parser, argv)
