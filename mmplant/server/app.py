"""The routes. Photos stay in memory, and only until they are answered."""

import asyncio
import base64
import io
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from starlette.applications import Starlette
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from mmplant.errors import InputError
from mmplant.evaluation.detection import DEFAULT_CONF
from mmplant.inference.draw import COLOURS
from mmplant.inference.predictor import Predictor
from mmplant.inference.runtimes.base import MANY
from mmplant.inference.sources import Source
from mmplant.inference.tables import ENCODING, TABLES
from mmplant.inference.threads import cores
from mmplant.inference.views import shrink

PAGE = Path(__file__).with_name("page")
# The browser itself then refuses to load from, or send to, any other address.
POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:"}
_SWITCH = {"": True, "1": True, "true": True, "0": False, "false": False}


class _InMemoryForm(MultiPartParser):
    spool_max_size = sys.maxsize  # a larger file would go to disk


async def _read_photo(request: Request) -> Source:
    name = request.query_params.get("name")
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return Source(name or "photo", await request.body())
    try:
        form = await _InMemoryForm(request.headers, request.stream(), max_files=1).parse()
        file = next(value for _, value in form.multi_items() if isinstance(value, UploadFile))
    except (MultiPartException, StopIteration):
        raise InputError("Send one photo a request, as the body or as a form's file.") from None
    return Source(name or file.filename or "photo", await file.read())


def _options(query: Mapping[str, str]) -> dict[str, Any]:
    if unknown := set(query) - {"conf", "max_det", "tile", "picture", "name"}:
        raise InputError(f"{min(unknown)} is unknown. Use conf, max_det, tile, picture or name.")
    try:
        return dict(
            conf=float(query.get("conf", DEFAULT_CONF)),
            max_det=int(query["max_det"]) if "max_det" in query else None,
            tile=_SWITCH[query.get("tile", "0").lower()],
            pictures=_SWITCH[query.get("picture", "0").lower()],
        )
    except (ValueError, KeyError):
        raise InputError("conf and max_det are numbers; tile and picture are 0 or 1.") from None


class _Service:
    def __init__(self, predictor: Predictor, max_bytes: int) -> None:
        self.predictor, self.card, self.max_bytes = predictor, predictor.card, max_bytes
        # Few, since each may hold a decoded photo. Other requests wait their turn.
        self.workers = ThreadPoolExecutor(min(2 * cores(), 8))
        predictor.runtime.ready_for(MANY)
        predictor.predict(np.zeros((48, 64, 3), np.uint8))  # so that no client waits for set-up

    async def _in_worker(self, *call: Any) -> Any:
        return await asyncio.get_running_loop().run_in_executor(self.workers, *call)

    async def about(self, _: Request) -> Response:
        fields = {key: getattr(self.card, key) for key in ("name", "task", "classes", "img_size")}
        return JSONResponse(dict(fields, colours=COLOURS, max_upload_bytes=self.max_bytes))

    async def predict(self, request: Request) -> Response:
        options = _options(request.query_params)
        return await self._in_worker(self._predict, await _read_photo(request), options)

    def _predict(self, photo: Source, options: dict[str, Any]) -> Response:
        [(prediction, pixels)] = self.predictor.stream_pictures(photo, **options)
        entry = prediction.to_dict()
        if pixels is not None:  # upright, and in a format that every browser shows
            jpeg = cv2.imencode(".jpg", shrink(pixels), [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
            entry["picture"] = "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
        return JSONResponse(entry, 422 if prediction.error else 200, {"Cache-Control": "no-store"})

    async def table(self, request: Request) -> Response:
        try:
            return await self._in_worker(
                self._table, Path(request.url.path).name, await request.json()
            )
        except (
            ValueError,
            TypeError,
            LookupError,
            AttributeError,
            ArithmeticError,
            RecursionError,
        ):
            raise InputError("Send a JSON list of the answers of /predict.") from None

    def _table(self, name: str, entries: list[dict]) -> Response:
        table = TABLES[name](text := io.StringIO(newline=""), self.card)
        for entry in entries:
            table.add(entry)
        return Response(text.getvalue().encode(**ENCODING), media_type="text/csv")


def _refuse(_: Request, error: Exception) -> Response:
    return JSONResponse({"error": str(error)}, 400)


def make_app(predictor: Predictor, max_bytes: int, hosts: Sequence[str] = ("*",)) -> Starlette:
    """An ASGI app that answers under the names in `hosts`."""
    service = _Service(predictor, max_bytes)
    return Starlette(
        routes=[
            Route("/", lambda _: FileResponse(PAGE / "index.html", headers=POLICY)),
            Route("/model", service.about),
            Route("/predict", service.predict, methods=["POST"]),
            *(Route(f"/{name}", service.table, methods=["POST"]) for name in TABLES),
            Mount("/page", StaticFiles(directory=PAGE)),
        ],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts)],
        exception_handlers={InputError: _refuse, ClientDisconnect: _refuse},
        max_body_size=max_bytes,
    )
