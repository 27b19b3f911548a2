import os
import subprocess
import sys
from pathlib import Path

import pytest

from mmplant.synthetic import write_leaves

ROOT = Path(__file__).parents[1]
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", HF_HUB_OFFLINE="1")


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("cache"))
    os.environ.update(MMPLANT_CACHE=folder, YOLO_CONFIG_DIR=folder, HF_HUB_CACHE=folder)


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("MMPLANT_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip("needs the real datasets")
    return folder


@pytest.fixture(scope="session")
def leaves(tmp_path_factory):
    """A small synthetic YOLO dataset. Do not change it."""
    return write_leaves(tmp_path_factory.mktemp("leaves"), {"train": 32, "val": 7, "test": 5})


@pytest.fixture(scope="session")
def detector(leaves, tmp_path_factory):
    """A run of yolo11-n that has learned enough to find some lesions."""
    folder = tmp_path_factory.mktemp("detector")
    from mmplant.engine.training import train

    return train(
        "yolo11-n",
        leaves,
        work_dir=folder,
        epochs=24,
        img_size=128,
        batch_size=8,
        device="cpu",
        cfg_options={"train_cfg.val_interval": 12},
    )


@pytest.fixture(scope="session")
def build():
    """Builds a config's model, with no pretrained weights."""

    def build(name, classes=3, **options):
        from mmengine import DefaultScope
        from mmengine.registry import MODELS

        from mmplant.engine import config

        cfg = config.load_config(name, options)
        config.set_num_classes(cfg, classes)
        config.set_weights(cfg, "none")
        with DefaultScope.overwrite_default_scope(
            config.needed_scope(cfg.model, cfg.default_scope)
        ):
            return MODELS.build(cfg.model)

    return build


@pytest.fixture(scope="session")
def python():
    """Runs Python in a new process, and returns what it printed."""

    def python(*args, cwd=None, env=None):
        done = subprocess.run(
            [sys.executable, *map(str, args)],
            cwd=cwd,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
        return done.stdout

    return python
