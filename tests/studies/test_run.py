import csv
import re
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from mmplant.cli import main
from mmplant.errors import InputError
from mmplant.studies import cost, run, worker
from mmplant.synthetic import write_leaves

GUIDE = (Path(__file__).parents[2] / "docs/extending.md").read_text("utf-8")


@pytest.fixture(autouse=True)
def _quick(monkeypatch, tmp_path):
    monkeypatch.setattr(cost, "SECONDS", 1e-6)
    monkeypatch.setattr("mmplant.studies.page._add_figures", lambda *args: None)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    return write_leaves(tmp_path_factory.mktemp("few"), {"train": 8, "val": 3, "test": 4})


@pytest.fixture
def in_process(monkeypatch):
    """Saves each worker's start, and lists the jobs that ran."""
    ran = []

    def run_jobs(jobs, devices):
        for job in jobs:
            if not job.done:
                ran.append(job)
                worker.work(job, "cpu")
        return {}

    monkeypatch.setattr(run, "run_jobs", run_jobs)
    return ran


def sheet(file):
    with Path(file).open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


def test_the_guides_study_survives_a_kill(few, tmp_path, monkeypatch):
    for code, name in re.findall(r"```python\n(# (\S+)\n.*?)```", GUIDE, re.DOTALL):
        Path(name).write_text(code)
    args = shlex.split(re.findall(r"PYTHONPATH=\. mmplant (.*)", GUIDE)[0])
    args = [str(few) if arg == "DATA" else arg for arg in args]
    args += ["--seeds", "0", "--epochs", "6", "--img-size", "64", "--device", "cpu"]
    args += ["--batch-size", "4", "--cfg-options", "train_cfg.val_interval=3"]
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    study = subprocess.Popen([sys.executable, "-m", "mmplant", *args])
    try:
        while not (broken := list(tmp_path.glob("se/runs/yolo11-n-se-*/seed-0/last.pth"))):
            assert study.poll() is None
            time.sleep(0.01)
        (orphan,) = psutil.Process(study.pid).children()
    finally:
        study.kill()
        study.wait()
    with suppress(psutil.NoSuchProcess):  # it ends by itself, with its run unfinished
        while orphan.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.01)
    (finished,) = tmp_path.glob("se/runs/*/seed-0/metrics.json")
    before = {file: file.stat().st_mtime_ns for file in finished.parent.rglob("*")}

    monkeypatch.undo()  # this study draws its figures
    monkeypatch.setattr(cost, "SECONDS", 1e-6)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert main(args) == 0
    assert {file: file.stat().st_mtime_ns for file in finished.parent.rglob("*")} == before
    assert "Resuming" in broken[0].with_name("study.log").read_text()
    assert [row["epoch"] for row in sheet(broken[0].with_name("history.csv"))] == list("123456")
    plain, gated = sheet("se/results.csv")
    assert (plain["variant"], gated["variant"]) == ("yolo11-n", "yolo11-n-se")
    assert int(gated["parameters"]) > int(plain["parameters"]) > 2.5e6
    gap = float(gated["mAP50_95"]) - float(plain["mAP50_95"])
    assert float(gated["mAP50_95_diff"]) == pytest.approx(gap, abs=2e-6)
    assert float(gated["fps"]) > 0
    figures = {file.stem for file in tmp_path.glob("se/figures/*.pdf")}
    assert figures >= {"differences", "error-bars", "speed", "precision-recall", "loss"}

    Path("my_layers.py").write_text(Path("my_layers.py").read_text().replace("ReLU", "SiLU"))
    assert main(args) == 1  # the finished run is of another layer


def test_it_goes_on_after_a_failure_and_keeps_names_as_text(few, caplog):
    name = "=1+1 | <b>50%_&"
    variants = [
        dict(config="yolo11-n", name="broken", cfg_options={"model.neck.type": "mmplant.Absent"}),
        dict(config="yolo11-n", name=name),
    ]
    Path("study.py").write_text(f"variants = {variants!r}")
    options = ["--seeds", "0", "--epochs", "1", "--img-size", "64", "--device", "cpu", "cpu"]
    assert main(["study", "study.py", "--data", str(few), "--work-dir", "out", *options]) == 1
    broken, sound = sheet("out/results.csv")
    assert (broken["runs"], broken["failed"], broken["mAP50"]) == ("0", "1", "")
    assert (sound["variant"], sound["runs"], sound["mAP50_95_diff"]) == (f"'{name}", "1", "")
    assert "Absent" in sheet("out/runs.csv")[0]["error"]
    assert r"=1+1 \| \<b\>50%\_\&" in Path("out/results.md").read_text("utf-8")
    assert r"=1+1 $|$ $<$b$>$50\%\_\& & 1 &" in Path("out/results.tex").read_text("utf-8")
    assert "&lt;b&gt;50%_&amp;" in Path("out/report.html").read_text("utf-8")


def test_folds_an_external_set_and_shared_runs(few, leaves, in_process):
    Path("study.yml").write_text(
        "variants: [yolo11-n]\nseeds: [5]\nexternal: {far: {split: val}}\n"
        "train: {epochs: 1, img_size: 64, batch_size: 4, folds: 2}"
    )
    data = [f"near={few}", leaves]
    run.run_study("study.yml", data, work_dir="out", devices=["cpu"])
    runs = sheet("out/runs.csv")
    assert [(row["dataset"], row["seed"], row["fold"], row["split"]) for row in runs] == [
        ("near", "5", "0", "test"),
        ("near", "5", "1", "test"),
        ("near to far", "5", "0", "val"),
        ("near to far", "5", "1", "val"),
    ]
    near = sheet("out/results.csv")[0]
    first, second = (float(row["mAP50"]) for row in runs[:2])
    assert float(near["mAP50"]) == pytest.approx((first + second) / 2, abs=2e-6)
    assert float(near["mAP50_std"]) == pytest.approx(abs(first - second) / 2**0.5, abs=2e-6)

    table = Path("out/results.csv").read_bytes()
    with pytest.raises(InputError, match="new --work-dir"):
        run.run_study("study.yml", data, work_dir="out", epochs=2)
    run.run_study("study.yml", data, work_dir="out", devices=["cpu"])
    assert Path("out/results.csv").read_bytes() == table
    run.run_study("study.yml", data, work_dir="other", runs="out/runs", devices=["cpu"])
    with pytest.raises(InputError, match="trained on held-out photos"):  # of the other fold
        run.run_study("study.yml", data, weights=str(in_process[0].folder))
    assert len(in_process) == 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("variants = ['yolo11-m2']", {}, "Did you mean"),
        ("variants = ['imnm']", {}, "is a detection set"),
        ("variants = ['yolo11-n']; baseline = 'other'", {}, "baseline 'other'"),
        ("variants = ['yolo11-n']", dict(seeds=[-1]), "seeds"),
        ("variants = ['yolo11-n']", dict(img_size=100), "multiples of 32"),
        ("variants = ['yolo11-n']", dict(split=["train"]), "holds out only val and test"),
        ("variants = ['yolo11-n']", dict(weights={"yolo": "none"}), "no variant"),
        ("variants = ['yolo11-n']", dict(weights="absent.pt"), "absent.pt"),
        ("variants = ['yolo11-n']", dict(cfg_options={"data.split_seed": 1}), "split options"),
        ("variants = ['yolo11-n']", dict(work_dir="."), "already holds results.csv"),
        ("variants = ['yolo11-n']; external = dict(far={})", {}, "far=DATA"),
        ("variants = ['pld-yolo-l-paper']", {}, "--weights"),
    ],
)
def test_a_mistake_is_found_before_any_run(text, options, message, few, in_process):
    Path("study.py").write_text(text)
    Path("results.csv").write_text("mine")
    with pytest.raises(InputError, match=message):
        run.run_study("study.py", few, **options)
    assert (in_process, Path("results.csv").read_text()) == ([], "mine")
