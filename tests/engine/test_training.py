import csv
import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
import torch
import yaml
from mmengine.hooks import Hook

from mmplant import InputError
from mmplant.engine.hooks.best_last import BestLastHook
from mmplant.engine.runs import Run
from mmplant.engine.training import train
from mmplant.inference import scoring
from mmplant.registry import HOOKS

# Mosaic closes after the second of the four epochs.
CLOSING = {"train_dataloader.dataset.pipeline.0.until": 0.5}
SMALL = dict(epochs=4, img_size=64, batch_size=16, device="cpu")


@HOOKS.register_module(force=True)
class Script(Hook):
    """A user's hook, which calls whatever the test has put in `action`."""

    action = None

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        if Script.action:
            Script.action(runner, data_batch)


@pytest.fixture
def small(leaves, tmp_path, monkeypatch):
    def small(action=None, folder=tmp_path, cfg_options=(), **options):
        monkeypatch.setattr(Script, "action", action)
        settings = {**CLOSING, "custom_hooks": [dict(type="mmplant.Script")], **dict(cfg_options)}
        return train("yolo11-n", leaves, work_dir=folder, cfg_options=settings, **SMALL | options)

    return small


@pytest.fixture(scope="module")
def unbroken(leaves, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    return train("yolo11-n", leaves, work_dir=folder, cfg_options=CLOSING, **SMALL)


def load(run, name="last.pth"):
    return torch.load(run.folder / name, weights_only=True)


def assert_same_run(run, other):
    for name, key in [
        ("last.pth", "training_state_dict"),
        ("last.pth", "state_dict"),
        ("best.pth", "state_dict"),
    ]:
        torch.testing.assert_close(load(run, name)[key], load(other, name)[key], rtol=0, atol=0)
    for name in ("history.csv", "metrics.json"):
        assert (run.folder / name).read_text() == (other.folder / name).read_text()


def test_it_learns_and_test_gives_the_same_score(detector, leaves, tmp_path):
    assert detector.metrics["mAP50"] > 0.5
    scores = scoring.test(detector, leaves, split="val", out=tmp_path, device="cpu")
    assert scores["mAP50_95"] == pytest.approx(detector.metrics["mAP50_95"], abs=0.005)


def test_the_seed_fixes_the_run_whatever_the_workers(small, unbroken, tmp_path):
    assert_same_run(small(cfg_options={"train_dataloader.num_workers": 2}), unbroken)
    other = small(folder=tmp_path / "other", seed=1)
    assert (other.folder / "history.csv").read_text() != (tmp_path / "history.csv").read_text()


@pytest.mark.parametrize("step", [1, 3, 7])  # no checkpoint yet, mosaic open, mosaic closed
def test_resume_after_ctrl_c_equals_an_unbroken_run(small, unbroken, step):
    def interrupt(runner, _):
        if runner.iter == step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        small(interrupt)
    assert_same_run(small(resume=True), unbroken)


@pytest.mark.parametrize("failing", [3, 4])  # the second epoch's best.pth, then its last.pth
def test_resume_after_a_full_disk(small, unbroken, monkeypatch, tmp_path, failing):
    save, calls = torch.save, []

    def save_until_full(checkpoint, file):
        calls.append(file)
        if len(calls) >= failing:
            file.write(b"part of a checkpoint")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(checkpoint, file)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="disk full"):
        patch.setattr(torch, "save", save_until_full)
        small()
    assert not list(tmp_path.glob(".*.partial"))
    assert_same_run(small(resume=True), unbroken)


def test_resume_after_kill_9(leaves, unbroken, tmp_path):
    command = [sys.executable, "-m", "mmplant", "train", "yolo11-n", "--no-report"]
    command += ["--data", leaves, "--work-dir", tmp_path]
    command += [f"--{key.replace('_', '-')}={value}" for key, value in SMALL.items()]
    command += ["--cfg-options", *(f"{key}={value}" for key, value in CLOSING.items())]
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}  # sums depend on their number
    with subprocess.Popen(command, env=os.environ | threads) as process:
        # While a checkpoint is being written over an earlier one.
        while not ((tmp_path / "last.pth").exists() and list(tmp_path.glob(".*.partial"))):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGKILL)
    assert_same_run(train(work_dir=tmp_path, resume=True, device="cpu"), unbroken)
    assert not list(tmp_path.glob(".*.partial"))


def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(small, tmp_path):
    def poison(runner, _):
        if runner.iter == 3:
            runner.model.backbone.stem.conv.weight.data.fill_(float("nan"))

    with pytest.raises(InputError, match="diverged at step 4"):
        small(poison)
    last = load(Run(tmp_path))
    assert last["meta"]["epoch"] == 1
    assert all(tensor.isfinite().all() for tensor in last["training_state_dict"].values())


def test_a_hook_can_read_and_change_the_samples(small):
    def drop_boxes(_, batch):
        for sample in batch["data_samples"]:
            sample.gt_instances = sample.gt_instances[:0]

    with (small(drop_boxes, epochs=1).folder / "history.csv").open() as file:
        assert float(next(csv.DictReader(file))["loss_bbox"]) == 0


def test_patience(small):
    frozen = {"optim_wrapper.optimizer.lr": 0, "model.test_cfg.score_thr": 0.9}
    run = small(cfg_options=frozen, patience=2, epochs=9)
    assert load(run)["meta"]["epoch"] == 3
    assert load(train(work_dir=run, resume=True, device="cpu"))["meta"]["epoch"] == 3


def test_patience_counts_to_the_last_validation():
    hook, loop = BestLastHook(patience=2), SimpleNamespace(stop_training=False)
    hook.history = [{"epoch": 3, "score": 0.5}, {"epoch": 4}, {"epoch": 5}]
    hook.before_train(SimpleNamespace(epoch=5, train_loop=loop))
    assert not loop.stop_training


def test_a_run_is_never_overwritten(unbroken, leaves, tmp_path, monkeypatch):
    before = (unbroken.folder / "best.pth").read_bytes()
    with pytest.raises(InputError, match="--resume"):
        train("yolo11-n", leaves, work_dir=unbroken, **SMALL)
    with pytest.raises(InputError, match="--epochs differs"):
        train("yolo11-n", leaves, work_dir=unbroken, resume=True, epochs=9)
    with pytest.raises(InputError, match="a run of yolo11-n"):
        train("tdd-yolo-n", leaves, work_dir=unbroken, resume=True)
    assert (unbroken.folder / "best.pth").read_bytes() == before

    monkeypatch.chdir(tmp_path)
    (tmp_path / "work_dirs/yolo11-n").mkdir(parents=True)
    assert train("yolo11-n", leaves, **SMALL | dict(epochs=1)).folder.name == "yolo11-n-2"
    assert train(resume=True, device="cpu").folder.name == "yolo11-n-2"


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ("yolo11n", {}, "Did you mean yolo11-n"),
        ("pld-yolo-l-paper", {}, "--weights none"),
        ("yolo11-n", dict(img_size=100), "multiples of 32"),
        ("yolo11-n", dict(epochs=0), "--epochs is 0"),
        ("yolo11-n", dict(epoch=3), "epoch is no option"),
        ("yolo11-n", dict(weights="absent.pt"), "absent.pt does not exist"),
        ("yolo11-n", dict(data=None), "--data"),
        ("yolo11-n", dict(cfg_options={"model.neck.attention.type": "Absent"}), "Absent"),
        ("yolo11-n", dict(cfg_options={"model.neck.wrong": 1}), "wrong"),
        ("imnm", {}, "is a detection set"),
    ],
)
def test_mistakes_are_named(config, options, message, leaves, tmp_path):
    with pytest.raises(InputError, match=message):
        train(config, **{"data": leaves, "work_dir": tmp_path, **options})


def test_resume_before_the_first_checkpoint_keeps_the_settings(small, unbroken, tmp_path):
    def interrupt(*_):
        Script.action = None
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        small(interrupt)
    assert_same_run(train(work_dir=tmp_path, resume=True, device="cpu"), unbroken)


def test_a_start_from_a_run_takes_its_model_and_its_labels(leaves, tmp_path):
    data = shutil.copytree(leaves, tmp_path / "data")
    index = yaml.safe_load((data / "data.yaml").read_text())
    (data / "other.yaml").write_text(yaml.safe_dump(index | {"names": ["it's a", "b", "c"]}))
    options = SMALL | dict(epochs=1, class_map="it's a=a")
    first = train("tdd-yolo-n", data / "other.yaml", work_dir=tmp_path / "first", **options)
    second = train(weights=first, work_dir=tmp_path / "second", device="cpu")
    assert (second.name, load(second)["meta"]["mmplant"]["img_size"]) == ("tdd-yolo-n", 64)
    assert list(scoring.test(second, device="cpu")["per_class"]) == ["a", "b", "c"]


def test_a_checkpoint_alone_is_not_scored_on_its_training_files(unbroken, leaves, tmp_path):
    alone = shutil.copy(unbroken.folder / "best.pth", tmp_path)
    scores = scoring.test(alone, leaves, split="all", out=tmp_path / "out", device="cpu")
    assert (scores["photos"], scores["leaking"]) == (7 + 5, False)


def test_a_configs_own_average_replaces_ours(small):
    kinds = set()
    hooks = [dict(type="mmplant.Script"), dict(type="EMAHook")]
    settings = {"custom_hooks": hooks, "default_hooks.progress": None, "default_scope": "mmengine"}
    small(lambda runner, _: kinds.update(map(type, runner.hooks)), cfg_options=settings, epochs=1)
    averages = [kind.__module__ for kind in kinds if kind.__name__ == "EMAHook"]
    assert averages == ["mmengine.hooks.ema_hook"]
