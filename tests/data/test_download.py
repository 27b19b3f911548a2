import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from mmplant.cli import main
from mmplant.data.download import download, list_files
from mmplant.errors import InputError

NOISE = np.random.RandomState(0).bytes(50_000)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, data = self.server, self.server.files.get(self.path)
        if data is None:
            self.send_error(404)
            return
        tag, start = f'"{hashlib.md5(data).hexdigest()}"', 0
        if server.ranges and self.headers["If-Range"] == tag:
            start = int(self.headers["Range"][6:-1])
        server.starts.append(start)
        self.send_response(206 if start else 200)
        self.send_header("ETag", tag)
        self.send_header("Content-Length", str(len(data) - start))
        self.end_headers()
        self.wfile.write(data[start : server.cut])


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.starts, server.cut, server.ranges = {}, [], None, True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def fetch(server, path, out):
    download(list_files(server.url + path)[0], out)


def test_the_command_shows_the_licence_and_unpacks(server, tmp_path, capsys):
    server.files["/a.zip"] = zipped({"repo-1f/TRAIN/a.jpg": NOISE, "repo-1f/README": b""})
    out = tmp_path / "out"
    assert not main(
        ["data", "download", "plantdoc", "--url", f"{server.url}/a.zip", "--out", str(out)]
    )
    assert "CC BY 4.0" in capsys.readouterr().out
    assert (out / "TRAIN/a.jpg").read_bytes() == NOISE and list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize(("case", "start"), [("resumes", 20_000), ("no ranges", 0), ("changed", 0)])
def test_a_cut_download_goes_on(server, tmp_path, case, start):
    server.files["/a.zip"], server.cut = zipped({"a": NOISE}), 20_000
    with pytest.raises(InputError, match="again"):
        fetch(server, "/a.zip", tmp_path / "out")
    expected = NOISE[::-1] if case == "changed" else NOISE
    if case == "changed":
        server.files["/a.zip"] = zipped({"a": expected})
    server.cut, server.ranges = None, case != "no ranges"
    fetch(server, "/a.zip", tmp_path / "out")
    assert server.starts == [0, start] and (tmp_path / "out/a").read_bytes() == expected


def test_a_zenodo_record_gives_its_licence_and_is_checked(server, tmp_path):
    data = zipped({"a": NOISE})
    checksum = f"md5:{hashlib.md5(data).hexdigest()}"
    file = {"key": "set.zip", "checksum": checksum, "links": {"self": f"{server.url}/set"}}
    record = {"files": [file], "metadata": {"license": {"id": "cc-by-4.0"}}}
    server.files = {"/api/records/1": json.dumps(record).encode(), "/set": data + b"!"}
    files, licence = list_files(f"{server.url}/api/records/1")
    with pytest.raises(InputError, match="checksum"):
        download(files, tmp_path / "out")
    server.files["/set"] = data
    download(files, tmp_path / "out")
    assert licence == "cc-by-4.0" and (tmp_path / "out/a").read_bytes() == NOISE


@pytest.mark.parametrize("name", ["../../escaped", "a\\..\\..\\..\\escaped", "{tmp}/escaped"])
def test_an_archive_cannot_write_outside_its_folder(server, tmp_path, name):
    server.files["/a.zip"] = zipped({"good": b"", name.format(tmp=tmp_path): b""})
    with pytest.raises(InputError, match="outside"):
        fetch(server, "/a.zip", tmp_path / "out")
    assert not list(tmp_path.rglob("escaped")) and not list((tmp_path / "out").iterdir())


def test_links_are_not_unpacked(server, tmp_path):
    buffer, link = io.BytesIO(), tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("a"))
    server.files["/a.tgz"] = buffer.getvalue()
    fetch(server, "/a.tgz", tmp_path / "out")
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["a"]


def test_bombs_pages_and_missing_files_are_refused(server, tmp_path, monkeypatch):
    monkeypatch.setattr("mmplant.data.archives.MAX_GROWTH", 1)
    server.files = {"/bomb": zipped({"a": b"a" * 2_000_000}), "/page": b"<html>"}
    for path, message in (("/bomb", "far more"), ("/page", "zip or tar"), ("/none", "404")):
        with pytest.raises(InputError, match=message):
            fetch(server, path, tmp_path / "out")
