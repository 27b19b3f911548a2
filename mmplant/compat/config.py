"""`_base_ = 'mmplant::...'`, which MMEngine's fixed list of packages refuses."""

import warnings
from types import ModuleType

from mmplant.paths import CONFIGS


def mend(module: ModuleType) -> None:
    original = module.Config._get_cfg_path

    def get_cfg_path(cfg_path: str, filename: str) -> tuple[str, str | None]:
        if cfg_path.startswith("mmplant::"):
            # No scope: our configs name theirs in each `type`.
            return str(CONFIGS / cfg_path.removeprefix("mmplant::")), None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "pkg_resources is deprecated")
            return original(cfg_path, filename)

    module.Config._get_cfg_path = staticmethod(get_cfg_path)
