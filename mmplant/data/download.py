"""Fetch the papers' datasets from their publishers."""

import hashlib
import http.client
import json
import shutil
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from mmplant.data.archives import unpack
from mmplant.data.files import new_folder, require_empty
from mmplant.errors import InputError

_TIMEOUT = 60
_BLOCK = 1 << 20


@dataclass(frozen=True)
class Source:
    url: str  # an archive, or a Zenodo record's API address
    page: str
    credit: str
    licence: str
    keep: str = ""  # only the archive's paths that contain this


SOURCES = {
    "tomato-village": Source(
        "https://github.com/mamta-joshi-gehlot/Tomato-Village/archive/HEAD.zip",
        "https://github.com/mamta-joshi-gehlot/Tomato-Village",
        "Gehlot, Saxena and Gandhi 2023",
        "none stated; ask the authors before you pass it on",
        keep="Variant-c",
    ),
    "plantdoc": Source(
        "https://github.com/pratikkayal/PlantDoc-Object-Detection-Dataset/archive/HEAD.zip",
        "https://github.com/pratikkayal/PlantDoc-Object-Detection-Dataset",
        "Singh et al. 2020",
        "CC BY 4.0",
    ),
    "tomato-disease": Source(
        "https://zenodo.org/api/records/15868289",
        "https://zenodo.org/records/15868289",
        "the authors named on its record",
        "see its record",
    ),
}


class Remote(NamedTuple):
    url: str
    name: str
    md5: str = ""


def list_files(url: str) -> tuple[list[Remote], str | None]:
    """The files to fetch, and their licence where the publisher's server states one."""
    if "/api/records/" not in url:
        return [Remote(url, "archive")], None
    try:
        with _open(url, {}) as response:
            record = json.load(response)
        files = [
            Remote(file["links"]["self"], file["key"], file["checksum"].removeprefix("md5:"))
            for file in record["files"]
        ]
        return files, record["metadata"].get("license", {}).get("id")
    except (OSError, http.client.HTTPException, ValueError, KeyError, TypeError) as error:
        raise InputError(f"Cannot list the files at {url}: {error}.") from error


def download(files: list[Remote], out: Path, keep: str = "") -> None:
    """Fetch and unpack into `out`. What has arrived waits beside it until all is unpacked."""
    require_empty(out)
    out = out.resolve()
    waiting = out.with_name(f".{out.name}.download")
    waiting.mkdir(parents=True, exist_ok=True)
    paths = [waiting / hashlib.sha1(file.url.encode()).hexdigest() for file in files]
    for file, path in zip(files, paths, strict=True):
        if not path.exists():
            _fetch(file, path)
    with new_folder(out) as folder:
        for file, path in zip(files, paths, strict=True):
            name = Path(file.name.replace("\\", "/")).name
            target = folder / Path(name).stem if len(files) > 1 else folder
            if not unpack(path, target, keep, file.url):
                if file.name == "archive":
                    path.unlink()
                    raise InputError(f"{file.url} did not give a zip or tar archive.")
                shutil.copyfile(path, folder / name)
    shutil.rmtree(waiting)


def _open(url: str, headers: dict[str, str]) -> http.client.HTTPResponse:
    if not url.startswith(("https://", "http://")):
        raise InputError(f"{url} is not an http or https address.")
    request = urllib.request.Request(url, headers={"User-Agent": "mmplant", **headers})
    return urllib.request.urlopen(request, timeout=_TIMEOUT)


def _fetch(file: Remote, path: Path) -> None:
    part, version = path.with_suffix(".part"), path.with_suffix(".version")
    start = part.stat().st_size if part.exists() and version.exists() else 0
    headers = {"Range": f"bytes={start}-"} if start else {}
    if start and (tag := version.read_text(encoding="utf-8")):
        headers["If-Range"] = tag  # A file that has changed since comes whole.
    try:
        with _open(file.url, headers) as response:
            if response.status != 206:
                start = 0
            total = None if response.length is None else start + response.length
            with (
                part.open("ab" if start else "wb") as output,
                tqdm(desc=file.name, initial=start, total=total, unit="B", unit_scale=True) as bar,
            ):
                tag = response.headers["ETag"] or response.headers["Last-Modified"] or ""
                version.write_text(tag, encoding="utf-8")
                while block := response.read1(_BLOCK):
                    bar.update(output.write(block))
            if total is not None and part.stat().st_size != total:
                raise ConnectionError("the connection was cut")
    except (OSError, http.client.HTTPException) as error:
        if start and isinstance(error, urllib.error.HTTPError) and error.code == 416:
            part.unlink()
            _fetch(file, path)
            return
        raise InputError(
            f"Cannot download {file.url}: {error}. Run the command again to go on from there."
        ) from error
    if file.md5 and _md5(part) != file.md5:
        part.unlink()
        raise InputError(f"{file.name} does not match its checksum. Run the command again.")
    part.replace(path)


def _md5(path: Path) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            digest.update(block)
    return digest.hexdigest()
