"""Prints parameters and GFLOPs as `mmplant study` counts them, for untrained models."""

import argparse

import numpy as np
from mmengine import DefaultScope
from mmengine.registry import MODELS

from mmplant.compat.checkpoints import to_plain
from mmplant.engine import config as configs
from mmplant.engine.card import ModelCard
from mmplant.studies.cost import count_gflops, predicts
from mmplant.synthetic import draw_leaf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="configs or short names")
    parser.add_argument("--classes", type=int, default=6)
    parser.add_argument("--img-size", type=int, default=640)
    args = parser.parse_args()
    photo, classes = draw_leaf(np.random.default_rng(0))[0], list(map(str, range(args.classes)))
    for name in args.models:
        cfg = configs.load_config(name)
        configs.set_num_classes(cfg, args.classes)
        configs.skip_pretrained(cfg.model)
        scope = configs.needed_scope(cfg.model, cfg.default_scope)
        with DefaultScope.overwrite_default_scope(scope):
            model = MODELS.build(cfg.model)
        task = configs.task_of(cfg)
        card = ModelCard(name, task, classes, args.img_size, to_plain(cfg.model), scope)
        gflops = count_gflops(predicts(card, model.state_dict(), photo, "cpu"))
        millions = sum(parameter.numel() for parameter in model.parameters()) / 1e6
        print(f"{name}: {millions:.2f} M parameters, {gflops:.1f} GFLOPs")


if __name__ == "__main__":
    main()
