import csv
import json
import os
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from mmplant.errors import InputError
from mmplant.inference.outputs import predict_to_folder


def save(file, pixels):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(cv2.imencode(".png", pixels)[1].tobytes())


def rows(file):
    return list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))


def entries(out):
    return json.loads((out / "predictions.json").read_text())


def drawn(out):
    return sorted(str(f.relative_to(out / "drawn")) for f in (out / "drawn").rglob("*.*"))


@pytest.fixture
def video(patches, tmp_path):
    """30 frames at 10 a second, in which a patch moves 2 px a frame."""
    file = tmp_path / "walk.avi"
    writer = cv2.VideoWriter(str(file), cv2.VideoWriter.fourcc(*"MJPG"), 10, (128, 96))
    for frame in range(30):
        writer.write(patches((128, 96), [[2 * frame, 16, 2 * frame + 32, 48]]))
    writer.release()
    return file


def test_summary_counts_lesions_and_is_safe_in_a_spreadsheet(
    finder, patches, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    photo = patches((128, 64), [[0, 0, 32, 32], [96, 0, 128, 16]], [[16, 16, 48, 48]])
    save(tmp_path / "=1+1, été.png", photo)
    save(tmp_path / "healthy.png", patches((64, 64)))
    out = tmp_path / "out"
    assert predict_to_folder(finder(), [tmp_path.relative_to(tmp_path)], out) == []
    sick, healthy = rows(out / "summary.csv")
    assert sick == {
        "image": "'=1+1, été.png",
        "boxes": "3",
        "share_under_boxes": str((1024 + 512 + 1024 - 256) / 8192),
        "red": "2",
        "'=blue": "1",
        "error": "",
    }
    assert (healthy["boxes"], healthy["share_under_boxes"]) == ("0", "0.0")
    assert [row["label"] for row in rows(out / "predictions.csv")] == ["red", "red", "'=blue", ""]
    assert [entry["image"] for entry in entries(out)] == ["=1+1, été.png", "healthy.png"]


def test_photos_of_one_name_each_keep_their_results(finder, patches, tmp_path):
    names = ["a/leaf.jpg", "a/leaf.png", "a/leaf.png.jpg", "b/leaf.jpg"]
    for index, name in enumerate(names):
        save(tmp_path / name, patches((100 + index, 64)))
    out = tmp_path / "out"
    predict_to_folder(finder(), [tmp_path / "a", tmp_path / "b", tmp_path / "b/leaf.jpg"], out)
    assert [entry["width"] for entry in entries(out)] == [100, 101, 102, 103]
    assert sorted(Image.open(out / "drawn" / f).width for f in drawn(out)) == [100, 101, 102, 103]


def test_boxes_are_drawn_where_they_are(finder, patches, tmp_path):
    save(tmp_path / "leaf.png", patches((4096, 2048), blue=[[1024, 512, 2048, 1536]]))
    predict_to_folder(finder(), [tmp_path / "leaf.png"], tmp_path / "out")
    picture = cv2.imread(str(tmp_path / "out/drawn/leaf.png.jpg"))
    assert picture.shape == (1024, 2048, 3)
    assert np.flatnonzero(picture[600, :, 1] > 127)[[0, -1]].tolist() == [512, 1024]


def test_an_unreadable_photo_is_reported_and_the_rest_go_on(finder, patches, tmp_path, caplog):
    save(tmp_path / "b.png", patches((64, 64)))
    (tmp_path / "a.jpg").write_text("not a photo")
    (tmp_path / "c.mp4").write_text("not a video")
    out = tmp_path / "out"
    assert len(predict_to_folder(finder(), [tmp_path], out)) == 2
    assert [sorted(entry) == ["error", "image"] for entry in entries(out)] == [True, False, True]
    assert [row["boxes"] for row in rows(out / "summary.csv")] == ["", "0", ""]
    assert "a.jpg" in caplog.text and "c.mp4" in caplog.text
    with pytest.raises(InputError, match="None of the photos"):
        predict_to_folder(finder(), [tmp_path / "a.jpg"], tmp_path / "none")


def test_earlier_results_are_neither_overwritten_nor_taken_for_photos(finder, patches, tmp_path):
    save(tmp_path / "leaf.png", patches((64, 64)))
    predict_to_folder(finder(), [tmp_path], tmp_path / "first")
    with pytest.raises(InputError, match="already exists"):
        predict_to_folder(finder(), [tmp_path], tmp_path / "first")
    predict_to_folder(finder(), [tmp_path], tmp_path / "second", drawn=False)
    assert len(entries(tmp_path / "second")) == 1
    assert not (tmp_path / "second/drawn").exists()


def test_a_capped_count_is_pointed_out(finder, patches, tmp_path, caplog):
    save(tmp_path / "leaf.png", patches((128, 128), [[x, 0, x + 8, 8] for x in (0, 20, 40)]))
    predict_to_folder(finder(), [tmp_path], tmp_path / "out", max_det=2)
    assert "1 photo reached --max-det 2" in caplog.text


def test_video_gives_frames_times_and_a_drawn_video(finder, video, tmp_path):
    out = tmp_path / "out"
    predict_to_folder(finder(), [video], out, every=7)
    frames = [0, 7, 14, 21, 28]
    assert [(entry["frame"], entry["time"]) for entry in entries(out)] == [
        (frame, frame / 10) for frame in frames
    ]
    lefts = [entry["detections"][0]["box"][0] for entry in entries(out)]
    assert lefts == pytest.approx([2 * frame for frame in frames], abs=1)
    assert [row["frame"] for row in rows(out / "summary.csv")] == list(map(str, frames))
    assert len(finder().predict(out / "drawn/walk.avi.mp4")) == 5


def test_a_video_that_is_cut_short_says_so(finder, video):
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    *frames, last = finder().predict(video)
    assert [result.frame for result in frames[:5]] == [0, 1, 2, 3, 4]
    assert "of its 30 frames" in last.error


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8(finder, patches, video, tmp_path):
    video.rename(tmp_path / os.fsdecode(b"caf\xe9.avi"))
    save(tmp_path / os.fsdecode(b"caf\xe9.png"), patches((64, 64)))
    [failed] = predict_to_folder(finder(), [tmp_path], tmp_path / "out")
    assert "rename it" in failed.error
    assert (len(entries(tmp_path / "out")), len(drawn(tmp_path / "out"))) == (2, 1)
