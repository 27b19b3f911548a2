"""Mends for the OpenMMLab stack, each applied when the faulty module is first imported."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType

from wrapt import register_post_import_hook


class _OperatorFinder:
    """Last on `sys.meta_path`, so a compiled `mmcv._ext` is always found first."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "mmcv._ext":
            return None
        return spec_from_file_location(name, Path(__file__).with_name("mmcv_ext.py"))


def _switch_off_multimodal(dependency: ModuleType) -> None:
    """MMPretrain's multimodal models raise TypeError on import under transformers 5."""
    if dependency.satisfy_requirement("transformers>=5.0.0"):
        vars(dependency)["WITH_MULTIMODAL"] = False


def install() -> None:
    sys.meta_path.append(_OperatorFinder)
    register_post_import_hook(_switch_off_multimodal, "mmpretrain.utils.dependency")
    register_post_import_hook(f"{__name__}.config:mend", "mmengine.config.config")
    register_post_import_hook(f"{__name__}.checkpoints:mend", "mmengine.runner.runner")
