"""Parameters and GFLOPs (twice the multiply-adds) of each classifier, with five classes.

python benchmarks/classifier_sizes.py
"""

import torch
from mmengine.registry import MODELS
from tabulate import tabulate
from torch.utils.flop_counter import FlopCounterMode

from mmplant.engine.catalogue import catalogue
from mmplant.engine.config import load_config, skip_pretrained


def row(name: str) -> list:
    cfg = load_config(name)
    skip_pretrained(cfg.model)
    model = MODELS.build(cfg.model).eval()
    with FlopCounterMode(display=False) as counter:
        model(torch.zeros(1, 3, cfg.img_size, cfg.img_size))
    parameters = sum(parameter.numel() for parameter in model.parameters())
    return [name, cfg.img_size, parameters / 1e6, counter.get_total_flops() / 1e9]


if __name__ == "__main__":
    rows = [row(entry.name) for entry in catalogue() if entry.task == "classification"]
    print(tabulate(rows, ["config", "px", "M parameters", "GFLOPs"], "github", floatfmt=".2f"))
