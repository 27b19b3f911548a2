"""Gathers the scores of a study's runs into rows."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmplant.data.files import FileError, read_file
from mmplant.studies.intervals import Difference, difference
from mmplant.studies.plan import Job, Variant

FORMAT_VERSION = 1
# Each task's columns, and the one that variants are judged by.
METRICS = {
    "detection": ("precision", "recall", "f1", "mAP50", "mAP50_95"),
    "classification": ("accuracy", "precision", "sensitivity", "specificity", "f1"),
}
MAIN = {"detection": "mAP50_95", "classification": "accuracy"}


def read_stored(file: Path) -> dict[str, Any]:
    try:
        stored = json.loads(read_file(file))
        newer = stored["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise FileError(file, "it is damaged, or not a study's; move it away") from None
    if newer:
        raise FileError(file, "a later mmplant wrote it; upgrade mmplant")
    return stored


def mean_and_std(values: Iterable[float | None]) -> tuple[float | None, float | None]:
    known = np.array([value for value in values if value is not None])
    mean = float(known.mean()) if len(known) else None
    return mean, float(known.std(ddof=1)) if len(known) > 1 else None


class Result(NamedTuple):
    """What the worker stored about one run on one target."""

    job: Job
    metrics: dict[str, Any]
    samples: dict[str, list]
    precisions: list[float] | None


@dataclass
class Row:
    """A variant's runs by (seed, fold), and those that failed, with the reason."""

    variant: Variant
    results: dict[tuple, Result] = field(default_factory=dict)
    failed: list[tuple[Job, str]] = field(default_factory=list)
    cost: dict[str, float] = field(default_factory=dict)

    def score(self, metric: str) -> tuple[float | None, float | None]:
        return mean_and_std(result.metrics[metric] for result in self.results.values())

    def less(self, other: "Row", metric: str) -> Difference | None:
        """Over the seeds and folds that both have finished."""
        pairs = [(x, other.results[key]) for key, x in self.results.items() if key in other.results]
        scores = np.array([[x.metrics[metric] for x in pair] for pair in pairs], float)
        if self is other or not pairs or np.isnan(scores).any():
            return None
        samples = np.array([[x.samples[metric] for x in pair] for pair in pairs], float)
        return difference(scores[:, 0] - scores[:, 1], samples[:, 0] - samples[:, 1])


@dataclass
class Table:
    """All variants on one dataset."""

    name: str
    rows: list[Row]
    baseline: Row

    @property
    def metrics(self) -> tuple[str, ...]:
        return METRICS[self.baseline.variant.task]

    @property
    def main(self) -> str:
        return MAIN[self.baseline.variant.task]

    @property
    def results(self) -> list[Result]:
        return [result for row in self.rows for result in row.results.values()]


def cost_key(job: Job) -> str:
    """Seeds and folds share one measurement."""
    return f"{job.variant.key} on {job.dataset}"


def gather(
    jobs: Sequence[Job], baseline: str, failures: Mapping[Path, str], costs: Mapping[str, dict]
) -> list[Table]:
    tables: dict[str, dict[str, Row]] = {}
    for job in jobs:
        for name, target in job.targets.items():
            new = Row(job.variant, cost=costs.get(cost_key(job), {}))
            row = tables.setdefault(name, {}).setdefault(job.variant.name, new)
            if target.file.exists():
                stored = read_stored(target.file)
                result = Result(job, stored["metrics"], stored["samples"], stored["precisions"])
                row.results[job.seed, job.fold] = result
            else:
                row.failed.append((job, failures[job.folder]))
    return [Table(name, list(rows.values()), rows[baseline]) for name, rows in tables.items()]
