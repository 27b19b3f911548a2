"""report.html, for a training run or a test."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmplant.data.dataset import Dataset, counted
from mmplant.data.read import dataset_root
from mmplant.data.split_file import parse_split
from mmplant.data.splits import DataOptions
from mmplant.engine.runs import BEST, MARKER, METRICS, SPLIT, Run, new_folder, write_json
from mmplant.evaluation.bootstrap import RESAMPLES, interval, resample
from mmplant.evaluation.detection import DEFAULT_CONF
from mmplant.inference.predictor import PathLike, load
from mmplant.inference.scoring import Scored, Scorer, home_of
from mmplant.reports import history
from mmplant.reports.classification import ClassificationReport
from mmplant.reports.curves import robustness_curves
from mmplant.reports.detection import DetectionReport
from mmplant.reports.figures import metric_name
from mmplant.reports.files import FORMAT_VERSION, NUMBERS, REPORT_FILES
from mmplant.reports.page import Page

logger = logging.getLogger("mmplant")
_LARGE_SET, _FEWER_RESAMPLES = 10_000, 200  # photos or boxes; the time grows with both


def report_run(run: Run, data: PathLike | None = None, device: str | None = None) -> Path:
    """On the best checkpoint and the validation split. `data` is the dataset's place now."""
    folder = run.folder
    if not (folder / NUMBERS).exists() and any((folder / name).exists() for name in REPORT_FILES):
        folder = new_folder(folder, "report")  # those files are the user's own
    stored = run.metrics if (run.folder / METRICS).exists() else {}
    if not ((run.folder / SPLIT).exists() and (run.folder / BEST).exists()):
        return report_metrics(folder, run.name, stored, run.folder)
    dataset = parse_split(run.folder / SPLIT, dataset_root(Path(data)) if data else None)
    scorer = Scorer(load(run, device, "torch"), stored.get("conf", DEFAULT_CONF), device=device)
    scored = scorer.score(replace(dataset, splits={"val": dataset.splits["val"]}))
    name = next(key for key in ("mAP50_95", "accuracy") if key in scored.metrics)
    if abs(stored.get(name, scored.metrics[name]) - scored.metrics[name]) > 0.0005:
        scored.dataset.notes.append(
            f"{METRICS} has {metric_name(name)} {stored[name]:.3f}, as scored during training. "
            "This page scores the saved checkpoint again, as `mmplant test` does."
        )
    return report_test(scored, run.folder, folder)


def report_metrics(
    folder: Path, name: str, metrics: dict[str, Any], run: Path | None = None
) -> Path:
    """For a config that loads and scores its own data, so that only its figures are known."""
    page = Page(folder, name, "Scored by the config's own evaluator")
    page.facts({key: x for key, x in metrics.items() if isinstance(x, float)})
    if run is not None:
        history.add_section(page, run)
    page.text("For results by class and a gallery of mistakes, give the dataset with --data.")
    return _write(page, {})


def report_test(scored: Scored, model: Path, folder: Path) -> Path:
    dataset, metrics, home = scored.dataset, scored.metrics, home_of(model)
    run = parse_split(home / SPLIT) if (home / SPLIT).exists() else None
    task = DetectionReport if dataset.task == "detection" else ClassificationReport
    page = Page(
        folder,
        f"{scored.scorer.predictor.card.name} on {dataset.root.name}",
        f"{dataset.task.capitalize()}: {counted(len(scored.photos), 'photo')} "
        f"of the {metrics['split']} split",
    )
    if metrics["leaking"]:
        page.text(
            "These scores are too high: some of these photos, or copies of them, were trained on.",
            warning=True,
        )
    body = task(page, scored, model, run)
    numbers = {"intervals": _headline(page, scored, body)}
    page.section("Model and data")
    page.facts(_facts(scored, model, run))
    for note in dataset.notes:
        page.text(note)
    if (home / MARKER).exists():
        history.add_section(page, home)
    page.section("By class")
    rows = metrics["per_class"]
    columns = [name for name in body.headline if name != "accuracy"]
    page.table(
        ["Class", "Instances", *map(metric_name, columns)],
        ([name, row["instances"], *map(row.get, columns)] for name, row in rows.items()),
    )
    numbers |= body.add_sections()
    if "robustness" in metrics:
        _robustness(page, metrics, body.headline[:2] if "mAP50" in metrics else ("accuracy", "f1"))
    return _write(page, numbers)


def _write(page: Page, numbers: dict[str, Any]) -> Path:
    write_json(page.folder / NUMBERS, {"format_version": FORMAT_VERSION, **numbers})
    logger.info(f"The report is {(path := page.write())}")
    return path


def _headline(
    page: Page, scored: Scored, body: DetectionReport | ClassificationReport
) -> dict[str, Any]:
    metrics, groups = scored.metrics, [photo.group for photo in scored.photos]
    size = max(len(groups), sum(len(photo.labels) for photo in scored.photos))
    draws = RESAMPLES if size <= _LARGE_SET else _FEWER_RESAMPLES
    samples = body.samples(resample(groups, draws)) if len(set(groups)) > 1 else {}
    # With no mistake every resample agrees, and "1 to 1" would claim a certainty that is not there.
    spread = {name: x for name, x in samples.items() if len(np.unique(x[~np.isnan(x)])) > 1}
    intervals = {name: interval(x) for name, x in spread.items()}
    ranges = {name: f"{low:.3f} to {high:.3f}" for name, (low, high) in intervals.items()}
    page.tiles((metric_name(name), metrics[name], ranges.get(name, "")) for name in body.headline)
    method = (
        f"The ranges are 95% intervals from {draws:,} resamples of the "
        f"{len(set(groups)):,} source photos; a photo's copies are drawn with it."
        if intervals
        else "There are no intervals: every resample of these photos scores the same."
    )
    page.text(f"{body.rule} {method}")
    if "val" in scored.dataset.splits:
        page.text("Validation photos choose the best epoch, so their scores lean high.")
    return intervals


def _facts(scored: Scored, model: Path, run: Dataset | None) -> dict[str, object]:
    card, dataset = scored.scorer.predictor.card, scored.dataset
    facts: dict[str, object] = {
        "Model": f"{card.name}, {counted(len(card.classes), 'class')}, input of {card.img_size} px"
        + (", tile by tile" if scored.scorer.tile else ""),
        "Weights": str(model),
    }
    if run is not None:
        sizes = ", ".join(f"{len(photos):,} {name}" for name, photos in run.splits.items())
        facts["Trained on"] = f"the train split of {run.root}"
        facts["Photos of that set"] = sizes
        usual = vars(DataOptions())
        if options := {key: x for key, x in run.options.items() if x and x != usual.get(key)}:
            facts["Data options"] = ", ".join(f"{key}: {x}" for key, x in options.items())
    facts["Scored on"] = f"the {scored.metrics['split']} split of {dataset.root}"
    return facts


def _robustness(page: Page, metrics: dict[str, Any], names: tuple[str, ...]) -> None:
    page.section("Robustness")
    page.figure(
        "robustness",
        robustness_curves(metrics, names),
        "The same photos under graded faults, applied at the size that the model sees.",
    )
    first = names[0]
    page.table(
        ["Fault", "Grade", *map(metric_name, names), f"Change in {metric_name(first)}"],
        (
            [
                kind,
                f"{grade['level']} ({grade['unit']})",
                *map(grade.get, names),
                f"{grade[first] - metrics[first]:+.3f}",
            ]
            for kind, grades in metrics["robustness"].items()
            for grade in grades
        ),
        text_columns=2,
    )
