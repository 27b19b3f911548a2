"""Runs a checkpoint in a faster runtime than torch, once converting it pays, and caches that."""

import hashlib
import logging
import threading
from contextlib import suppress
from pathlib import Path

import mmplant
from mmplant.data.cache import cache_dir
from mmplant.data.files import atomic_write
from mmplant.errors import InputError
from mmplant.inference.runtimes.base import MANY, Runtime
from mmplant.inference.runtimes.graphs import GraphRuntime

KEPT = 20  # networks in the cache

logger = logging.getLogger("mmplant")


def cache_file(checkpoint: Path) -> Path:
    """Named after the weights, and after the code that gives them their meaning."""
    digest, package = hashlib.sha256(), Path(mmplant.__file__).parent
    for file in [*sorted(package.glob("models/**/*.py")), package / "export/graph.py", checkpoint]:
        with file.open("rb") as stream:
            while block := stream.read(2**20):
                digest.update(block)
    return cache_dir() / "graphs" / f"{digest.hexdigest()}.onnx"


class ConvertingRuntime(Runtime):
    """Starts from the cache, and else on torch until it has been asked for many inputs."""

    def __init__(self, checkpoint: Path, faster: type[GraphRuntime], insist: bool) -> None:
        self._faster, self._lock, self._asked = faster, threading.Lock(), 0
        self._file = cache_file(checkpoint) if checkpoint.is_file() else None
        self._current: Runtime
        if self._file and self._file.exists():
            with suppress(InputError):  # a damaged file is made anew
                self._current = faster(self._file)
                self.card, self._settled = self._current.card, True
                return

        from mmplant.engine.models import read_model
        from mmplant.export.graph import can_export
        from mmplant.inference.torch_runtime import TorchRuntime

        self.card, self._weights = read_model(checkpoint)
        own_code = any(name.partition(".")[0] != "mmplant" for name in self.card.imports)
        # A user's modules may change unseen, and a running training may replace its checkpoint.
        if own_code or self._file != cache_file(checkpoint):
            self._file = None
        self._settled = insist or own_code or not can_export(self.card)
        self._current = self._convert() if insist else TorchRuntime(self.card, self._weights, "cpu")

    @property
    def name(self) -> str:  # type: ignore[override]
        return self._current.name

    def ready_for(self, inputs: int) -> Runtime:
        with self._lock:
            self._asked += inputs
            if self._asked >= MANY and not self._settled:
                self._settled = True
                try:
                    self._current = self._convert()
                except InputError as error:
                    logger.warning(f"Running on torch, which is slower. {error}")
        return self._current.ready_for(inputs)

    def _convert(self) -> GraphRuntime:
        from mmplant.engine.models import build_model
        from mmplant.export.check import check_float, stand_in_photos
        from mmplant.export.graph import to_onnx

        model = build_model(self.card, self._weights)
        graph = to_onnx(self.card, model).SerializeToString()
        runtime = self._faster(graph)
        check_float(model, runtime, stand_in_photos())
        if self._file:
            try:
                with atomic_write(self._file) as file:
                    file.write(graph)
                stored = sorted(self._file.parent.glob("*.onnx"), key=lambda f: f.stat().st_mtime)
                for old in stored[:-KEPT]:
                    old.unlink()
            except OSError as error:
                logger.warning(f"Cannot write to {cache_dir()} ({error}). Set MMPLANT_CACHE.")
        return runtime
