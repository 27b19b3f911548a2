"""`mmplant study`: from a study's config and its datasets to its tables."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mmplant.compat.devices import pick_device
from mmplant.data.files import absolute, atomic_write, relative, require_outside
from mmplant.data.read import dataset_root
from mmplant.engine.runs import Run, write_json
from mmplant.engine.training import WORK_DIRS, PathLike
from mmplant.errors import InputError
from mmplant.ops.resize import STRIDE
from mmplant.reports.files import FIGURES, REPORT
from mmplant.studies import tables
from mmplant.studies.cost import measure
from mmplant.studies.definition import DATA_OPTIONS, VARIANT_OPTIONS, Study, read_study
from mmplant.studies.page import write_page
from mmplant.studies.plan import Job, make_jobs, rescale
from mmplant.studies.pool import run_jobs
from mmplant.studies.results import FORMAT_VERSION, cost_key, gather, read_stored
from mmplant.studies.sheets import SHEETS, write_sheets

logger = logging.getLogger("mmplant")
MARKER, COSTS, MARKDOWN, LATEX = "study.json", "costs.json", "results.md", "results.tex"


class Outcome(NamedTuple):
    """The study's folder, its tables as plain text, and why each failed run failed."""

    folder: Path
    text: str
    failures: dict[Path, str]


def run_study(
    study: PathLike,
    data: PathLike | Sequence[PathLike] | Mapping[str, PathLike],
    *,
    work_dir: PathLike | None = None,
    runs: PathLike | None = None,
    devices: Sequence[str] = (),
    seeds: Sequence[int] | None = None,
    split: Sequence[str] | None = None,
    weights: Mapping[str, str] | str | None = None,
    **options: Any,
) -> Outcome:
    """Trains and scores what is not yet done, and writes the tables.

    Args:
        study: A study's file, or the name of a shipped one.
        data: One dataset or several, each as `DATA` or `NAME=DATA`.
        runs: Where the runs lie; `runs` in `work_dir` by default. Studies can share it.
        weights: For all variants, or by variant, where the key "" stands for all others.
        options: Those of `train`, for all variants.
    """
    plan, datasets = read_study(study), _named(data)
    plan.seeds, plan.split = list(seeds or plan.seeds), list(split or ()) or plan.split
    names = list(plan.rows())
    if (baseline := plan.baseline or names[0]) not in names:
        raise InputError(f"{plan.file}: the baseline {baseline!r} is none of {names}.")
    _override(plan, options)
    _start_from(plan, {"": weights} if isinstance(weights, str) else weights or {})
    baseline = list(plan.rows())[names.index(baseline)]  # a new size may be in its name
    folder = Path(work_dir or WORK_DIRS / plan.file.stem).expanduser().absolute()
    store = Path(runs).expanduser().absolute() if runs else folder / "runs"
    for root in map(dataset_root, datasets.values()):
        require_outside(folder, root)
        require_outside(store, root)
    chosen = [str(pick_device(name)) for name in devices or [None]]  # type: ignore[list-item]

    jobs = make_jobs(plan, datasets, store)
    with Run(folder).locked():
        _claim(folder, jobs)
        failures = run_jobs(jobs, chosen)
        costs = _costs(folder / COSTS, jobs, chosen[0])
        results = gather(jobs, baseline, failures, costs.get("models", {}))
        write_sheets(folder, results, costs.get("device"))
        texts = [tables.as_text(table, plan.title, plan.notes, costs) for table in results]
        for name, style in ((MARKDOWN, tables.markdown), (LATEX, tables.latex)):
            with atomic_write(folder / name) as file:
                file.write("\n".join(map(style, texts)).encode())
        write_page(folder, plan.title, results, texts)
    return Outcome(folder, "\n".join(map(tables.plain, texts)), failures)


def _named(data: Any) -> dict[str, Path]:
    if isinstance(data, Mapping):
        data = [f"{name}={os.fspath(path)}" for name, path in data.items()]
    datasets = {}
    for item in [data] if isinstance(data, str | os.PathLike) else data:
        name, _, path = (text := os.fspath(item)).partition("=")
        if not path or Path(text).expanduser().exists():
            name, path = dataset_root(Path(text)).name, text
        if name in datasets or not name:
            raise InputError(f"{path} needs a name of its own. Give it as --data NAME={path}.")
        datasets[name] = Path(path).expanduser().absolute()
    return datasets


def _override(study: Study, options: dict[str, Any]) -> None:
    for key, value in options.items():
        if key not in (*VARIANT_OPTIONS, *DATA_OPTIONS):
            raise InputError(f"--{key.replace('_', '-')} is no option of a study.")
        if key in ("img_size", "epochs"):
            rescale(study, key, value, STRIDE if key == "img_size" else 1)
        elif key == "cfg_options":
            study.train[key] = study.train.get(key, {}) | value
        elif study.values_of(key):
            raise InputError(f"{study.file} varies {key}. Leave out --{key.replace('_', '-')}.")
        else:
            study.train[key] = value


def _start_from(study: Study, weights: Mapping[str, str]) -> None:
    unused = set(weights) - {""}
    for variant in study.variants:
        config = Path(variant["config"]).name.removesuffix(".py")
        keys = [key for key in (variant.get("name", config), config, "") if key in weights]
        unused -= set(keys)
        if keys:
            path = Path(source := weights[keys[0]]).expanduser()
            variant["weights"] = str(path.absolute()) if path.exists() else source
    if unused:
        raise InputError(f"--weights names {min(unused)}, which is no variant of {study.file}.")


def _claim(folder: Path, jobs: list[Job]) -> None:
    """Takes the folder, unless its tables hold, or would hold, a result that the new ones lack."""
    files = sorted({relative(x.file, folder) for job in jobs for x in job.targets.values()})
    if (folder / MARKER).exists():
        dropped = set(read_stored(folder / MARKER)["scores"]) - set(files)
        if kept := [name for name in sorted(dropped) if absolute(folder, name).exists()]:
            raise InputError(
                f"{folder} holds results that these settings, seeds or data would drop, such as "
                f"{kept[0]}. Name a new --work-dir. With --runs {jobs[0].folder.parents[1]}, it "
                "reuses the runs that still fit."
            )
    else:
        for name in (*SHEETS, COSTS, MARKDOWN, LATEX, REPORT, FIGURES):
            if (folder / name).exists():
                raise InputError(f"{folder} already holds {name}. Name a new --work-dir.")
    write_json(folder / MARKER, {"format_version": FORMAT_VERSION, "scores": files})


def _costs(file: Path, jobs: list[Job], device: str) -> dict[str, Any]:
    """Once all training has ended. If one model is new, all are timed again."""
    runs = {cost_key(job): (job.folder, job.photo) for job in reversed(jobs) if job.done}
    if file.exists() and (stored := read_stored(file))["models"].keys() >= runs.keys():
        return stored
    if not runs:
        return {}
    logger.info(f"Timing the models on {device}.")
    try:
        costs = {"format_version": FORMAT_VERSION, **measure(runs, device)}
    except (InputError, RuntimeError) as error:  # a deleted checkpoint, or a full device
        logger.warning(f"The tables have no parameters, GFLOPs or FPS: {error}")
        return {}
    write_json(file, costs)
    return costs
