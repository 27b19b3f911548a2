from pathlib import Path

import pytest
import torch
from mmengine.hooks import Hook
from torch.testing import assert_close

import mmplant
from mmplant.engine.hooks.graphs import Replay
from mmplant.engine.models import read_model
from mmplant.engine.weights import fill
from mmplant.registry import HOOKS

TRAIN = Path(__file__).parents[3] / "tools/train.py"
RECORDER = """
import torch
from mmengine.hooks import Hook
from mmengine.registry import HOOKS

@HOOKS.register_module()
class Recorder(Hook):
    seen = []

    def after_train_iter(self, runner, **_):
        self.seen.append(runner.model.module.head.prototypes.clone())
        torch.save(torch.stack(self.seen), f"rank{runner.rank}.pt")
"""


@pytest.fixture
def hook(monkeypatch):
    """Config options that add a hook with the given methods."""

    def hook(**methods):
        monkeypatch.setitem(HOOKS.module_dict, "Watch", type("Watch", (Hook,), methods))
        return {"custom_hooks": [dict(type="mmplant.Watch")]}

    return hook


def test_a_trained_imnm_scores_and_names_photos(without_green, tints, tmp_path):
    assert without_green.metrics["accuracy"] == 1
    metrics = mmplant.test(without_green, out=tmp_path, device="cpu")
    assert (metrics["split"], metrics["confusion_matrix"]) == ("test", [[2, 0], [0, 2]])
    predictions = mmplant.load(without_green, "cpu").predict(tints / "test/red")
    assert [prediction.to_dict()["label"] for prediction in predictions] == ["red", "red"]


def test_a_resumed_run_equals_an_unbroken_one(train, hook, tmp_path):
    breaks = []

    def before_train_iter(self, runner, **_):
        if runner.iter in breaks:
            breaks.clear()
            raise KeyboardInterrupt

    options = hook(before_train_iter=before_train_iter)
    options["train_dataloader.sampler.type"] = "mmplant.BalancedSampler"
    whole = train(tmp_path / "whole", epochs=2, cfg_options=options)
    breaks.append(4)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", epochs=2, cfg_options=options)
    resumed = mmplant.train(work_dir=tmp_path / "broken", resume=True, device="cpu")
    ours, theirs = (read_model(run.folder / "last.pth")[1] for run in (resumed, whole))
    assert ours["head.prototypes"].any(1).all()
    assert_close(ours, theirs, rtol=0, atol=0)


def test_validation_leaves_the_prototypes_alone(train, hook, tmp_path):
    seen = []

    def record(self, runner, **_):
        seen.append(runner.model.head.prototypes.clone())

    train(tmp_path, epochs=1, cfg_options=hook(before_val_iter=record, after_val_iter=record))
    assert len(seen) == 2
    assert torch.equal(*seen)


def test_two_ranks_hold_equal_prototypes_after_every_step(python, tints, tmp_path):
    (tmp_path / "recorder.py").write_text(RECORDER)
    (tmp_path / "watched.py").write_text(
        "_base_ = 'mmplant::imnm/imnm.py'\n"
        "custom_imports = dict(imports=['mmplant', 'recorder'])\n"
        "custom_hooks = [dict(type='Recorder')]\n"
        "default_scope = 'mmengine'\n"
    )
    # Batches of two photos always lack one of the three classes.
    python(
        *("-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"),
        *("--nproc-per-node=2", TRAIN, "watched.py", "--launcher=pytorch", "--device=cpu"),
        *("--data", tints, "--epochs=1", "--img-size=64", "--batch-size=2"),
        cwd=tmp_path,
        env={"PYTHONPATH": str(tmp_path)},
    )
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert len(first) == 5
    assert first[-1].any(1).all()
    assert torch.equal(first, second)


@pytest.mark.parametrize(
    ("classes", "rows"), [(["red", "green", "blue"], [1, None, 0]), (["x", "y"], [None, None])]
)
def test_starting_weights_give_prototypes_by_name(build, without_green, classes, rows):
    known = read_model(without_green.folder)[1]["head.prototypes"]
    model = build("imnm", classes=len(classes))
    fill(model, str(without_green.folder), classes)
    expected = [torch.zeros(256) if row is None else known[row] for row in rows]
    assert torch.equal(model.head.prototypes, torch.stack(expected))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("config", ["imnm", "imnm-pretrained", "shufflenet-v2"])
def test_gpu_steps_never_wait(train, hook, tints, tmp_path, config):
    replayed = []

    def before_train(self, runner):
        model, step = runner.model, runner.model.train_step

        def strict_step(*args, **kwargs):
            replayed.append(isinstance(model.extract_feat, Replay))
            torch.cuda.set_sync_debug_mode("error" if runner.iter > 1 else "default")
            try:
                return step(*args, **kwargs)
            finally:
                torch.cuda.set_sync_debug_mode("default")

        model.train_step = strict_step

    options = hook(before_train=before_train) | {"train_cfg.val_interval": 15}
    run = train(tmp_path, config, epochs=60, device="cuda", weights="none", cfg_options=options)
    assert replayed == [config == "imnm"] * 180  # other libraries' layers are not recorded
    assert run.metrics["accuracy"] == 1
    on_gpu, on_cpu = (mmplant.load(run, where).predict(tints / "test") for where in ("cuda", "cpu"))
    for ours, theirs in zip(on_gpu, on_cpu, strict=True):
        assert ours.probabilities == pytest.approx(theirs.probabilities, abs=0.01)


@pytest.mark.parametrize("config", ["imnm-paper", "imnm-pretrained", "shufflenet-v2"])
def test_other_configs_train_and_load_with_no_download(train, tints, tmp_path, monkeypatch, config):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    run = train(tmp_path / "run", config, epochs=1, weights="none")
    predictions = mmplant.load(run, "cpu").predict(tints / "test/red")
    assert [p.probabilities.sum() for p in predictions] == pytest.approx([1, 1])
