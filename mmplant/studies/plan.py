"""Turns a study and its datasets into jobs, and finds the mistakes in either before any runs.

A run's folder is named by a hash of all that decides its result. So a finished run is found
again wherever the data lies, and is never taken for one with other settings.
"""

import hashlib
import json
import logging
import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from mmplant.data.classes import find_class_map
from mmplant.data.dataset import Dataset, counted
from mmplant.data.leaks import held_out, seen_by
from mmplant.data.names import split_alias
from mmplant.data.scoring import scoring_set
from mmplant.data.split_file import parse_split
from mmplant.data.splits import DataOptions, prepare_split
from mmplant.engine import config as configs
from mmplant.engine.catalogue import find_config
from mmplant.engine.defaults import choose_epochs, choose_img_size
from mmplant.engine.runs import SPLIT, find_checkpoint
from mmplant.engine.training import apply_options, check_config
from mmplant.errors import InputError
from mmplant.studies.definition import DATA_OPTIONS, Study

logger = logging.getLogger("mmplant")
_SET_BY = {
    "img_size": "img_size",
    "train_cfg.max_epochs": "epochs",
    "train_dataloader.batch_size": "batch_size",
}


@dataclass(frozen=True)
class Variant:
    """One row of the table. `options` are those of `train`, and `start` describes its weights."""

    name: str
    config: Path
    options: dict[str, Any]
    task: str
    img_size: int | str  # each may be "auto" until it meets a dataset
    epochs: int | str
    start: str
    key: str
    earlier: Path | None  # the split of the run that it starts from


@dataclass(frozen=True)
class Target:
    """Photos to score a run on, the options of `test`, and the file for the scores."""

    data: Path
    options: dict[str, Any]
    file: Path


@dataclass(frozen=True)
class Job:
    """One run, and its targets by the name of their table."""

    variant: Variant
    dataset: str
    data: Path
    data_options: DataOptions
    seed: int
    folder: Path
    targets: dict[str, Target]
    photo: Path  # a held-out one, to time the model on
    notes: list[str]  # on how the split was made

    @property
    def fold(self) -> int | None:
        return self.data_options.fold if self.data_options.folds else None

    @property
    def done(self) -> bool:
        return all(target.file.exists() for target in self.targets.values())

    @property
    def log(self) -> Path:
        return self.folder / "study.log"

    def __str__(self) -> str:
        fold = "" if self.fold is None else f", fold {self.fold}"
        return f"{self.variant.name} on {self.dataset}, seed {self.seed}{fold}"


def _hash(*parts: Any) -> str:
    text = json.dumps(parts, default=str, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def _file_hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _split_hash(dataset: Dataset) -> str:
    photos = {
        split: sorted((p.digest, p.boxes.tolist(), p.labels.tolist()) for p in members)
        for split, members in dataset.splits.items()
    }
    return _hash(dataset.classes, photos)


def rescale(study: Study, option: str, least: int, step: int) -> None:
    """Sets `option` for all variants. If the study varies it, its values keep their ratios."""
    if study.values_of(option):
        if any(option not in row for row in study.rows().values()):
            raise InputError(
                f"{study.file} sets {option} for only some variants. Give it a value in `train`."
            )
        values = sorted({row[option] for row in study.rows().values()})
        new, last = {}, least - step
        for value in values:
            ratio = value / max(values[0], 1)
            new[value] = last = max(last + step, least + round(least * (ratio - 1) / step) * step)
        study.change(option, new)
        least = new.get(study.train.get(option), least)
    study.train[option] = least


def _variant(name: str, row: dict[str, Any], data: Path) -> Variant:
    options = dict(row)
    for key in options["cfg_options"]:
        if key == "randomness.seed" or key.partition(".")[0] == "data":
            raise InputError(f"{name} sets {key}. Use the study's own seeds and split options.")
        if _SET_BY.get(key) in options:
            raise InputError(f"{name} sets {key}, which the study's {_SET_BY[key]} would undo.")
    file = find_config(options.pop("config"))
    cfg = configs.load_config(file, options["cfg_options"])
    cfg.pop("data", None)
    apply_options(cfg, data, **{key: x for key, x in options.items() if key != "cfg_options"})
    check_config(cfg)
    settings = cfg.to_dict()
    del settings["data"]
    start = "pretrained backbone" if configs.is_pretrained(settings["model"]) else "scratch"
    earlier = None
    if weights := settings.get("load_from"):
        start = Path(weights).name
        if "://" not in weights:
            if not (checkpoint := find_checkpoint(Path(weights).expanduser())).is_file():
                raise InputError(f"{weights} does not exist. Give {name} other --weights, or none.")
            settings["load_from"] = _file_hash(checkpoint)
            earlier = next(checkpoint.parent.glob(SPLIT), None)
    # The user's own layers decide the result as much as the config does.
    imports = settings.get("custom_imports", {}).get("imports", [])
    own = [x for x in ([imports] if isinstance(imports, str) else imports) if x != "mmplant"]
    sources = filter(None, (getattr(sys.modules.get(x), "__file__", None) for x in own))
    key = _hash(settings, [_file_hash(Path(source)) for source in sources])
    task, epochs = configs.task_of(cfg), cfg.train_cfg.max_epochs
    return Variant(name, file, options, task, cfg.img_size, epochs, start, key, earlier)


def _fitted(variant: Variant, dataset: Dataset) -> Variant:
    """With the size and the epochs that training will choose, for the tables and the hash."""
    size, epochs, photos = variant.img_size, variant.epochs, dataset.splits["train"]
    if configs.AUTO not in (size, epochs):
        return variant
    if size == configs.AUTO:
        size = choose_img_size(photos)[0]
    if epochs == configs.AUTO:
        epochs = choose_epochs(variant.task, len(photos), variant.start == "scratch")
    return replace(variant, img_size=size, epochs=epochs, key=_hash(variant.key, size, epochs))


def _scored_splits(study: Study, dataset: Dataset) -> list[str]:
    have = [name for name in ("val", "test") if name in dataset.splits]
    wanted = [study.split] if isinstance(study.split, str) else study.split or have[-1:]
    names = [split_alias(str(name)) or name for name in wanted]
    if not set(names) <= set(have):
        raise InputError(f"--split: {dataset.root} holds out only {' and '.join(have)}.")
    return [name for name in have if name in names]


def _externals(study: Study, datasets: dict[str, Path]) -> dict[str, tuple[Path, dict]]:
    """Takes the sets that are only scored out of `datasets`: by name, or else the last given."""
    if len(datasets) <= len(study.external):
        more = "".join(f" {name}=DATA" for name in study.external)
        raise InputError(f"{study.file.stem} needs --data DATA{more}.")
    named = {name: datasets.pop(name, None) for name in study.external}
    return {
        name: (named[name] or datasets.popitem()[1], dict(study.external[name]))
        for name in reversed(named)
    }


def make_jobs(study: Study, datasets: Mapping[str, Path], runs: Path) -> list[Job]:
    """Seed by seed, so that a study that is stopped early has a run of each variant."""
    if not (study.seeds and all(type(seed) is int and 0 <= seed < 2**32 for seed in study.seeds)):
        raise InputError(f"The seeds are {study.seeds}. Use whole numbers from 0.")
    training = dict(datasets)
    externals = _externals(study, training)
    first = next(iter(training.values()))
    variants = [_variant(name, row, first) for name, row in study.rows().items()]
    shared = {key: x for key, x in study.train.items() if key in DATA_OPTIONS}
    shared["class_map"] = find_class_map(study.locate(shared.get("class_map")))
    folds = range(DataOptions(**shared).folds or 1)
    jobs = [
        job
        for name, data in training.items()
        for fold in folds
        for job in _split_jobs(
            study, variants, name, data, DataOptions(**shared, fold=fold), externals, runs
        )
    ]
    return sorted(jobs, key=lambda job: list(study.seeds).index(job.seed))


def _split_jobs(
    study: Study,
    variants: list[Variant],
    name: str,
    data: Path,
    options: DataOptions,
    externals: dict[str, tuple[Path, dict]],
    runs: Path,
) -> Iterator[Job]:
    dataset = prepare_split(data, options)
    counts = ", ".join(f"{len(photos):,} {split}" for split, photos in dataset.splits.items())
    logger.info(" ".join([f"{name}: {counts}.", *dataset.notes]))
    if dataset.problems:
        logger.info(f"`mmplant data check` lists its {counted(len(dataset.problems), 'fault')}.")
    for variant in variants:
        if variant.task != dataset.task:
            raise InputError(f"{data} is a {dataset.task} set, but {variant.name} is not.")
        # Training would move such photos to train, and so give this variant a split of its own.
        earlier = variant.earlier and not options.keep_split and parse_split(variant.earlier)
        if earlier and seen_by(earlier, list(held_out(dataset)), dataset.root):
            raise InputError(
                f"{variant.name} starts from weights that trained on held-out photos of {data}. "
                "Use other weights, or the split options of their run."
            )
    variants = [_fitted(variant, dataset) for variant in variants]
    splits = _scored_splits(study, dataset)
    targets: dict[str, tuple] = {name: (data, dict(split=splits), "+".join(splits))}
    for other, (root, given) in externals.items():
        split = [given["split"]] if isinstance(given.get("split"), str) else given.get("split")
        class_map = find_class_map(study.locate(given.get("class_map")))
        scored = scoring_set(root, dataset.classes, split, None, class_map)
        if scored.task != dataset.task or not any(len(p.labels) for p in scored.photos()):
            raise InputError(f"{root} has no label that a model trained on {data} knows.")
        test = dict(split=split, class_map=class_map)
        targets[f"{name} to {other}"] = (root, test, _split_hash(scored))
    key, photo = _split_hash(dataset), dataset.splits[splits[0]][0].path
    for seed in dict.fromkeys(study.seeds):
        for variant in variants:
            parent = runs / f"{variant.config.stem}-{_hash(variant.key, key)}"
            folder = parent / (f"seed-{seed}" + f"-fold-{options.fold}" * bool(options.folds))
            own = {
                table: Target(root, test, folder / f"scores/{stem}.json")
                for table, (root, test, stem) in targets.items()
            }
            yield Job(variant, name, data, options, seed, folder, own, photo, dataset.notes)


def train_options(job: Job) -> dict[str, Any]:
    """Every option of the split is given, so that no config's own can make its split differ."""
    return {**job.variant.options, **asdict(job.data_options), "seed": job.seed}
