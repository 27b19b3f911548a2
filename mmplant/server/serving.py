"""Loads the model and listens."""

import ipaddress
import socket

import psutil

from mmplant.errors import InputError
from mmplant.inference.predictor import PathLike, load
from mmplant.inference.runtimes.base import require

MOST_CLIENTS = 200  # beyond these, the answer is 503


def serve(
    model: PathLike,
    host: str = "127.0.0.1",
    port: int = 8000,
    max_upload: float = 50,
    device: str | None = None,
    runtime: str | None = None,
) -> None:
    """Runs until it is interrupted. `max_upload` is in megabytes."""
    uvicorn, _ = require("uvicorn"), require("starlette")
    from mmplant.server.app import make_app

    if not 0 < max_upload <= 1000:
        raise InputError("--max-upload is a size in megabytes, above 0 and up to 1000.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(
            f"Cannot listen on {host}, port {port}: {reason}. Give another --host or --port."
        ) from error
    with listener:
        # asyncio leaves this out on a socket made so, and each answer would wait 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(bound)
        names = _own_addresses() if address.is_unspecified else [_in_url(bound)]
        # On loopback, other names are refused, so that a web page cannot reach it under its own.
        allowed = [*names, host, "localhost"] if address.is_loopback else ["*"]
        app = make_app(load(model, device, runtime), int(max_upload * 1e6), allowed)
        print("Open", " or ".join(f"http://{name}:{port}" for name in names), flush=True)
        if not address.is_loopback:
            print("Anyone who can reach this machine can use the model.", flush=True)
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, limit_concurrency=MOST_CLIENTS
        )
        uvicorn.Server(config).run([listener])


def _in_url(address: str) -> str:
    return f"[{address}]" if ":" in address else address


def _own_addresses() -> list[str]:
    links = [link for interface in psutil.net_if_addrs().values() for link in interface]
    return [link.address for link in links if link.family == socket.AF_INET]
