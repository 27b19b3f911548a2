import json
import re
import shutil

import cv2
import numpy as np
import pytest

import mmplant
from mmplant.engine.runs import Run
from mmplant.reports import report, threshold
from mmplant.reports.history import read_history

NAMES = ("<b>rust & $1", "plain")


def numbers(folder):
    return json.loads((folder / "report.json").read_text())


def figure_names(folder):
    return {file.stem for file in folder.glob("figures/*.pdf")}


@pytest.fixture(scope="module")
def reported(detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reported") / "run"
    shutil.copytree(detector.folder, folder, ignore=shutil.ignore_patterns("test*", "last.pth"))
    report.report_run(Run(folder), device="cpu")
    return Run(folder)


def test_a_detectors_report_is_whole_and_agrees_with_its_metrics(reported):
    folder, metrics = reported.folder, reported.metrics
    assert figure_names(folder) == {
        *("losses", "validation", "confusion-matrix", "precision-recall", "f1"),
        *("errors", "sizes", "scenes"),
    }
    html = (folder / "report.html").read_text("utf-8")
    assert set(re.findall(r'src="(\w+):', html)) == {"data"}
    assert "<script" not in html
    found = numbers(folder)
    instances = [row["instances"] for row in metrics["per_class"].values()]
    assert np.sum(found["confusion_matrix"], 1)[:-1].tolist() == instances
    assert sum(row["instances"] for row in found["sizes"].values()) == sum(instances)
    assert found["scenes"]["all"]["mAP50"] == pytest.approx(metrics["mAP50"], abs=0.01)
    low, high = found["intervals"]["mAP50_95"]
    assert low < metrics["mAP50_95"] < high


def test_the_threshold_comes_from_validation_with_or_without_a_stored_one(
    reported, detector, tmp_path, monkeypatch
):
    chosen = numbers(reported.folder)["threshold"]
    assert chosen["photos"] == 7
    # As `mim test` runs it, on a run that has no report.
    mmplant.test(detector, config="yolo11-n", out=tmp_path / "a", device="cpu")
    assert numbers(tmp_path / "a")["threshold"] == pytest.approx(chosen)
    monkeypatch.setattr(threshold, "best_threshold", None)  # so it cannot be chosen again
    mmplant.test(reported, out=tmp_path / "b", runtime="torch", conf=1)
    assert numbers(tmp_path / "b")["threshold"] == chosen
    assert (tmp_path / "b/figures/mistake-1.jpg").exists()


def test_a_failing_report_costs_no_results(detector, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(report, "report_test", lambda *args: 1 / 0)
    assert mmplant.test(detector, out=tmp_path, runtime="torch")["photos"] == 5
    assert (tmp_path / "metrics.json").exists()
    assert "report could not be written: ZeroDivisionError" in caplog.text


def test_training_a_classifier_reports_beside_the_users_own_figures(tmp_path):
    rng = np.random.default_rng(0)
    for split, count in {"train": 4, "val": 3}.items():
        for name in NAMES:
            (folder := tmp_path / "data" / split / name).mkdir(parents=True)
            for number in range(count):
                pixels = cv2.resize(rng.integers(0, 255, (12, 12, 3), np.uint8), (80, 72))
                cv2.imwrite(str(folder / f"<i>{split}{number}.png"), pixels)
    (mine := tmp_path / "run/figures/losses.pdf").parent.mkdir(parents=True)
    mine.write_text("mine")
    small = dict(epochs=1, img_size=64, batch_size=4, device="cpu")
    run = mmplant.train("imnm", tmp_path / "data", work_dir=tmp_path / "run", **small)
    assert mine.read_text() == "mine"
    folder = run.folder / "report"
    assert {"confusion-matrix", "confidence", "calibration", "features"} <= figure_names(folder)
    assert "prototype" in (folder / "figures/features.svg").read_text("utf-8")
    assert numbers(folder)["confusion_matrix"] == run.metrics["confusion_matrix"]
    html = (folder / "report.html").read_text("utf-8")
    assert "&lt;b&gt;rust &amp; $1" in html
    assert "<b>rust" not in html
    assert "<i>" not in html


def test_history_from_mmengines_own_log(tmp_path):
    (log := tmp_path / "20250101/vis_data/scalars.json").parent.mkdir(parents=True)
    rows = [dict(lr=0.1, loss=2, acc=90, epoch=1, step=50), {"coco/bbox_mAP": 0.3, "step": 1}]
    log.write_text("\n".join(map(json.dumps, rows)))
    assert read_history(tmp_path) == ({"loss": {50: 2}}, {"coco/bbox_mAP": {1: 0.3}})
    page = report.report_metrics(tmp_path, "mine", {"coco/bbox_mAP": 0.3}, tmp_path)
    assert "0.300" in page.read_text("utf-8")
    assert figure_names(tmp_path) == {"losses", "validation"}


def test_reports_need_no_torch(python):
    script = "import sys, mmplant.verbs, mmplant.reports.report; print('torch' in sys.modules)"
    assert python("-c", script).strip() == "False"
