"""Two ranks on the CPU, through the launch scripts."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from mmplant.engine.runs import Run
from mmplant.inference import scoring

TOOLS = Path(__file__).parents[2] / "tools"
HOOK = """
import torch
from mmengine.hooks import Hook
from mmplant.registry import HOOKS

@HOOKS.register_module()
class SaveEachRank(Hook):
    def after_train(self, runner):
        torch.save(runner.model.module.state_dict(), f'{runner.work_dir}/rank{runner.rank}.pt')
"""
# Stands in for Slurm: srun starts the ranks on this machine.
SRUN = """#!/usr/bin/env bash
while [[ $1 == --* ]]; do shift; done
export SLURM_NTASKS=2 SLURM_NODELIST=localhost
SLURM_PROCID=1 SLURM_LOCALID=1 "$@" &
SLURM_PROCID=0 SLURM_LOCALID=0 "$@" && wait $!
"""


@pytest.fixture
def env(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    (tmp_path / "each_rank.py").write_text(HOOK)
    (tmp_path / "srun").write_text(SRUN)
    (tmp_path / "srun").chmod(0o755)
    return os.environ | dict(
        PYTHON=sys.executable,
        PORT=port,
        MASTER_PORT=port,
        MASTER_ADDR="127.0.0.1",
        OMP_NUM_THREADS="1",
        PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        PYTHONPATH=os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")])),
    )


@pytest.mark.parametrize("launcher", ["dist", "slurm"])
def test_ranks_agree_with_each_other_and_with_one_process(
    launcher, detector, leaves, tmp_path, env
):
    config, run = tmp_path / "mine.py", Run(tmp_path / "run")
    config.write_text(
        "_base_ = 'mmplant::yolo11/yolo11-n.py'\n"
        "custom_imports = dict(imports=['each_rank'])\n"
        "custom_hooks = [dict(type='mmplant.SaveEachRank')]\n"
        "optim_wrapper = dict(optimizer=dict(lr=1e-4))\n"
    )
    arguments = {"dist": [config, "2", "--work-dir", run], "slurm": ["queue", "job", config, run]}
    command = [TOOLS / f"{launcher}_train.sh", *arguments[launcher], "--data", leaves]
    command += [
        "--no-report",
        "--weights",
        detector,
        "--epochs=1",
        "--img-size=128",
        "--batch-size=8",
        "--device=cpu",
    ]
    subprocess.run(command, env=env, check=True, timeout=300)

    first, second = (
        torch.load(run.folder / f"rank{rank}.pt", weights_only=True) for rank in (0, 1)
    )
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        patch.setitem(sys.modules, "each_rank", sys)  # only the runner needs the hook
        alone = scoring.test(run, leaves, split="val", device="cpu")
    assert alone["photos"] == 7  # an odd number, which a padding sampler would round up
    assert alone["mAP50"] > 0.3
    assert run.metrics["mAP50_95"] == pytest.approx(alone["mAP50_95"], abs=1e-3)
    for name, row in alone["per_class"].items():
        assert run.metrics["per_class"][name]["instances"] == row["instances"]


def test_two_ranks_score_each_photo_once(detector, leaves, tmp_path, env):
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node=2"]
    command += ["--master_addr=127.0.0.1", f"--master_port={env['PORT']}", TOOLS / "test.py"]
    command += [
        "yolo11-n",
        detector,
        "--launcher=pytorch",
        "--device=cpu",
        "--out",
        tmp_path / "two",
    ]
    subprocess.run(command, env=env, check=True, timeout=300)
    alone = scoring.test(detector, leaves, out=tmp_path / "one", device="cpu")
    both = json.loads((tmp_path / "two/metrics.json").read_text())
    assert both["mAP50_95"] == pytest.approx(alone["mAP50_95"], abs=1e-3)
    assert len(json.loads((tmp_path / "two/predictions.json").read_text())) == alone["photos"] == 5
