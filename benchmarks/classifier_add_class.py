"""How well a class is recognised that was added from a few photos.

    python benchmarks/classifier_add_class.py DATA CLASS [--config imnm] [--epochs N]

It trains without CLASS, adds it from random training photos, and scores the whole test split.
DATA has `train` and `test` folders. Figures are the mean and the range over the draws.
"""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np
from tabulate import tabulate

from mmplant.data.photos import find_photos
from mmplant.engine.add_class import add_class
from mmplant.engine.training import train
from mmplant.inference.scoring import test


def figures(metrics: dict, name: str) -> list[float]:
    old = [row for key, row in metrics["per_class"].items() if key != name]
    kept = sum(row["hits"] for row in old) / sum(row["instances"] for row in old)
    return [metrics["per_class"].get(name, {}).get("sensitivity", 0), kept, metrics["accuracy"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", metavar="CLASS")
    parser.add_argument("--config", default="imnm-pretrained")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--img-size", type=int)
    parser.add_argument("--run", type=Path, help="one trained with --class-map CLASS= before")
    parser.add_argument("--photos", nargs="+", type=int, default=[5, 20])
    parser.add_argument("--draws", type=int, default=5)
    args = parser.parse_args()
    examples = find_photos([args.data / "train" / args.name])

    with tempfile.TemporaryDirectory() as folder:
        options = dict(epochs=args.epochs, img_size=args.img_size, class_map={args.name: None})
        run = args.run or train(args.config, args.data, work_dir=Path(folder, "run"), **options)
        logging.getLogger("mmplant").setLevel(logging.WARNING)

        def score(model: Path, out: Path) -> list[float]:
            return figures(test(model, args.data, out=out, runtime="torch"), args.name)

        rows = [[0, "", f"{score(run, Path(folder, 'before'))[1]:.1%}", ""]]
        for count in args.photos:
            results = []
            for draw in range(args.draws):
                chosen = np.random.default_rng(draw).choice(examples, count, replace=False)
                out = Path(folder, f"{count}-{draw}")
                results.append(score(add_class(run, chosen, name=args.name, out=out), out))
            spreads = (
                f"{np.mean(x):.1%} ({min(x):.1%} to {max(x):.1%})" for x in np.array(results).T
            )
            rows.append([count, *spreads])
    print(tabulate(rows, ["photos", "new class", "old classes", "accuracy"], "github"))


if __name__ == "__main__":
    main()
