import argparse
from typing import Any

from mmplant.cli import common
from mmplant.cli.predict import add_runtime


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("serve", help="a page for phones, and an HTTP endpoint")
    add = parser.add_argument
    add("model", help=common.MODEL_HELP)
    add("--host", default="127.0.0.1", help="0.0.0.0 lets in your network (default: %(default)s)")
    add("--port", type=int, default=8000, help="0 takes a free one (default: %(default)s)")
    add("--max-upload", type=float, default=50, metavar="MB", help="default: %(default)s")
    add_runtime(parser)
    common.add_device(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmplant.server.serving import serve

    serve(args.model, args.host, args.port, args.max_upload, args.device, args.runtime)
