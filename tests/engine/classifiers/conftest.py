import cv2
import numpy as np
import pytest

import mmplant

TINTS = {"blue": (170, 60, 60), "green": (60, 170, 60), "red": (60, 60, 170)}


@pytest.fixture(scope="session")
def tints(tmp_path_factory):
    """Mottled photos in a folder for each of three colours. Do not change it."""
    root, rng = tmp_path_factory.mktemp("tints"), np.random.default_rng(0)
    for split, count in {"train": 6, "val": 2, "test": 2}.items():
        for name, tint in TINTS.items():
            (root / split / name).mkdir(parents=True)
            for number in range(count):
                pixels = cv2.resize(rng.normal(0, 20, (12, 12)), (80, 72))[..., None] + tint
                file = root / split / name / f"{name}-{split}-{number}.png"
                cv2.imwrite(str(file), pixels.clip(0, 255).astype(np.uint8))
    return root


@pytest.fixture(scope="session")
def train(tints):
    def train(folder, config="imnm", **options):
        small = dict(epochs=3, img_size=64, batch_size=6, device="cpu", report=False)
        return mmplant.train(config, tints, work_dir=folder, **small | options)

    return train


@pytest.fixture(scope="session")
def without_green(train, tmp_path_factory):
    """A run of imnm that knows blue and red."""
    options = {"train_cfg.val_interval": 12}
    folder = tmp_path_factory.mktemp("without_green")
    return train(folder, epochs=12, class_map={"green": None}, cfg_options=options)
