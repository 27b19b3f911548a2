"""Rebuilds a trained model from its checkpoint."""

import copy
from pathlib import Path

from mmengine import ConfigDict, DefaultScope
from mmengine.registry import MODELS
from mmengine.utils import import_modules_from_strings
from torch import Tensor, nn

from mmplant.compat.checkpoints import read_checkpoint
from mmplant.engine.card import ModelCard
from mmplant.engine.config import needed_scope, set_detection_limits, skip_pretrained
from mmplant.engine.runs import find_checkpoint
from mmplant.errors import InputError
from mmplant.ops.nms import Limits


def read_model(model: Path) -> tuple[ModelCard, dict[str, Tensor]]:
    """The card and the weights of a run folder or a checkpoint."""
    path = find_checkpoint(model)
    checkpoint = read_checkpoint(path)
    if not isinstance(checkpoint, dict) or "mmplant" not in checkpoint.get("meta", {}):
        raise InputError(
            f"{path} does not say which model it is. To train from it, pass it as --weights; "
            "to score an OpenMMLab checkpoint, use: mim test mmplant CONFIG --checkpoint FILE"
        )
    return ModelCard.from_dict(checkpoint["meta"]["mmplant"], path), checkpoint["state_dict"]


def build_model(
    card: ModelCard, weights: dict[str, Tensor], limits: Limits | None = None
) -> nn.Module:
    """In evaluation mode, on the CPU. `limits` sets a detector's lowest score and most boxes."""
    try:
        import_modules_from_strings(card.imports)
    except ImportError as error:
        raise InputError(
            f"{card.name} needs the modules {card.imports}. Put them on PYTHONPATH."
        ) from error
    cfg = ConfigDict(copy.deepcopy(card.model))
    skip_pretrained(cfg)
    if limits and card.task == "detection":
        set_detection_limits(cfg, limits.conf, limits.max_det)
    with DefaultScope.overwrite_default_scope(needed_scope(cfg, card.scope)):
        model = MODELS.build(cfg)
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(f"The checkpoint's weights do not fit the config {card.name}.") from error
    return model.eval()
