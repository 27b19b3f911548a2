"""One `mmplant serve` on a free loopback port, used over HTTP and from a browser."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import psutil
import pytest

from mmplant import load
from mmplant.cli import main

httpx = pytest.importorskip("httpx")
pytest.importorskip("uvicorn")


@pytest.fixture(scope="module")
def server(detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    options = ["--port", "0", "--max-upload", "3", "--device", "cpu"]
    command = [sys.executable, "-m", "mmplant", "serve", detector.folder, *options]
    env = os.environ | {"TMPDIR": str(folder), "PYTHONPATH": str(Path(__file__).parents[2])}
    with psutil.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
                yield SimpleNamespace(url=url, client=client, process=process, folder=folder)
        finally:
            process.send_signal(signal.SIGTERM)


@pytest.fixture(scope="module")
def photos(leaves):
    return sorted(leaves.glob("train/images/*"))[:20]


@pytest.fixture(scope="module")
def expected(detector, photos):
    return load(detector, "cpu", "torch").predict(photos, 0.05)


def test_twenty_clients_at_once_each_get_their_own_answer(server, photos, expected):
    def ask(photo):
        form = {"photo": (photo.name, photo.read_bytes())}
        return server.client.post("/predict?conf=0.05", files=form).json()

    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(ask, photos * 3))
    assert sum(len(answer["detections"]) for answer in answers) > 60
    for answer, result in zip(answers, expected * 3, strict=True):
        assert answer["image"] == Path(result.image).name
        boxes = np.reshape([item["box"] for item in answer["detections"]], (-1, 4))
        np.testing.assert_allclose(boxes, result.found.boxes, atol=0.05)


def test_it_listens_on_loopback_under_its_own_name_only(server):
    listening = [c.laddr.ip for c in server.process.net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    assert server.client.get("/model").json()["task"] == "detection"
    assert server.client.get("/model", headers={"host": "other.invalid"}).status_code == 400


def test_a_large_upload_never_touches_the_disk(server):
    noise = np.random.default_rng(0).integers(0, 256, (800, 900, 3), np.uint8)
    form = {"photo": ("noise.png", cv2.imencode(".png", noise)[1].tobytes())}
    before = server.folder.stat().st_mtime_ns, server.process.io_counters().write_chars
    assert server.client.post("/predict", files=form).json()["width"] == 900
    assert server.folder.stat().st_mtime_ns == before[0]
    assert server.process.io_counters().write_chars - before[1] < 500_000


@pytest.mark.parametrize(
    ("path", "request_", "status", "message"),
    [
        ("/predict", dict(content=b"a note"), 422, "not a JPEG"),
        ("/predict", dict(content=b""), 422, "empty"),
        ("/predict", dict(content=bytes(3_000_001)), 413, "Too Large"),
        ("/predict", dict(content=[bytes(1_000_001)] * 3), 413, "Too Large"),
        ("/predict", dict(files=[("a", b"1"), ("b", b"2")]), 400, "one photo"),
        ("/predict?conf=25", dict(content=b"1"), 400, "0 to 1"),
        ("/predict?conf=high", dict(content=b"1"), 400, "numbers"),
        ("/predict?threshold=0.5", dict(content=b"1"), 400, "unknown"),
        ("/summary.csv", dict(json=[{"image": "a.jpg"}]), 400, "JSON list"),
    ],
)
def test_mistakes_get_a_reason(server, path, request_, status, message):
    response = server.client.post(path, **request_)
    assert response.status_code == status and message in response.text


def test_a_port_in_use_gets_a_short_message(server, capsys):
    assert main(["serve", "any", "--port", server.url.rpartition(":")[2]]) == 1
    assert "Give another --host or --port" in capsys.readouterr().err


@pytest.fixture
def phone():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser.new_page(viewport=dict(width=360, height=740), is_mobile=True, has_touch=True)
        browser.close()


def test_the_page_on_a_phone(server, phone, photos, expected):
    from playwright.sync_api import expect

    requests, errors = [], []
    phone.on("request", lambda request: requests.append(request.url))
    phone.on("pageerror", errors.append)
    phone.goto(server.url)
    expect(phone.locator("#about")).to_contain_text("yolo11-n")

    name = "=<b>" + "long" * 20 + ".jpg"
    files = {name: photos[0].read_bytes(), "notes.jpg": b"a note", "big.jpg": bytes(3_000_001)}
    phone.set_input_files(
        "#choose", [dict(name=k, mimeType="image/jpeg", buffer=v) for k, v in files.items()]
    )
    phone.evaluate(
        """(bytes) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.jpg"));
            document.dispatchEvent(new DragEvent("drop", {dataTransfer}));
        }""",
        list(photos[1].read_bytes()),
    )
    for conf in (0.95, 0.05, 0.12):
        phone.locator("#conf").fill(str(conf))
        counts = [int((result.found.scores >= conf).sum()) for result in expected[:2]]
        expect(phone.locator("#status")).to_contain_text(" in 2 photos, 2 not read", timeout=60_000)
        expect(phone.locator("rect")).to_have_count(sum(counts))
    assert counts[0] > 0
    expect(phone.locator("h2")).to_have_text(["dropped.jpg", *files])
    expect(phone.locator(".failed p")).to_contain_text(["not a JPEG", "limit of 3 MB"])
    assert phone.evaluate("document.documentElement.scrollWidth") == 360

    card = phone.locator("article").nth(1)
    frame, box = card.locator("img").bounding_box(), card.locator("rect").last.bounding_box()
    left, top = expected[0].found.boxes[0, :2] * frame["width"] / expected[0].width
    assert (box["x"] - frame["x"], box["y"] - frame["y"]) == pytest.approx((left, top), abs=3)

    def download(button):
        with phone.expect_download() as started:
            button.tap()
        return Path(started.value.path()).read_bytes()

    summary = download(phone.get_by_text("Summary CSV")).decode("utf-8-sig")
    first = next(csv.DictReader(summary.splitlines()))
    assert (first["image"], first["boxes"]) == ("'" + name, str(counts[0]))
    assert len(json.loads(download(phone.get_by_text("JSON")))[3]["detections"]) == counts[1]
    picture = np.frombuffer(download(card.get_by_text("Save picture")), np.uint8)
    assert cv2.imdecode(picture, cv2.IMREAD_COLOR).shape == (192, 192, 3)
    assert errors == []
    assert all(url.removeprefix("blob:").startswith((server.url, "data:")) for url in requests)
