"""A study's CSV files. Scores are fractions."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from mmplant.data.files import atomic_write, relative, spreadsheet_text
from mmplant.studies.results import Row, Table, mean_and_std

SHEETS = ("results.csv", "runs.csv", "classes.csv")


def _variants(table: Table, device: str | None) -> Iterator[dict[str, Any]]:
    for row in table.rows:
        variant, scores = row.variant, [result.metrics for result in row.results.values()]
        line: dict[str, Any] = dict(variant=variant.name, dataset=table.name)
        for metric in table.metrics:
            line[metric], line[f"{metric}_std"] = row.score(metric)
        line |= {key: row.cost.get(key) for key in ("parameters", "gflops", "fps")}
        line["baseline"] = table.baseline.variant.name
        for metric in table.metrics:
            gap = row.less(table.baseline, metric)
            for index, suffix in enumerate(("diff", "diff_low", "diff_high")):
                line[f"{metric}_{suffix}"] = gap and gap[index]
        yield line | dict(
            runs=len(scores),
            failed=len(row.failed),
            split=scores[0]["split"] if scores else None,
            leaking=any(score["leaking"] for score in scores),
            config=variant.config.stem,
            img_size=variant.img_size,
            epochs=variant.epochs,
            start=variant.start,
            device=device,
        )


def _runs(table: Table, folder: Path) -> Iterator[dict[str, Any]]:
    for row in table.rows:
        finished = [(result.job, result.metrics, None) for result in row.results.values()]
        for job, scores, error in (*finished, *((job, {}, why) for job, why in row.failed)):
            line = dict(variant=row.variant.name, dataset=table.name, seed=job.seed, fold=job.fold)
            line |= {key: scores.get(key) for key in (*table.metrics, "split", "photos", "leaking")}
            yield line | dict(folder=relative(job.folder, folder), error=error)


def by_class(row: Row, metric: str) -> dict[str, tuple[float | None, float | None]]:
    """Each class's mean and standard deviation over the row's runs."""
    runs = [result.metrics["per_class"] for result in row.results.values()]
    names = runs[0] if runs else ()
    return {name: mean_and_std(run[name].get(metric) for run in runs) for name in names}


def _classes(table: Table) -> Iterator[dict[str, Any]]:
    for row in table.rows:
        lines: dict[str, dict] = {}
        for metric in table.metrics:
            for name, (mean, std) in by_class(row, metric).items():
                about = {"variant": row.variant.name, "dataset": table.name, "class": name}
                line = lines.setdefault(name, about)
                if metric != "accuracy":  # which no single class has
                    line |= {metric: mean, f"{metric}_std": std}
        yield from lines.values()


def _write(file: Path, lines: Iterable[dict[str, Any]]) -> None:
    rows = list(lines)
    writer = csv.writer(text := io.StringIO())
    writer.writerows(rows[:1])  # a dict gives its keys
    for row in rows:
        cells = (round(x, 6) if isinstance(x, float) else x for x in row.values())
        writer.writerow(map(spreadsheet_text, cells))
    with atomic_write(file) as output:
        output.write(text.getvalue().encode(errors="replace"))


def write_sheets(folder: Path, tables: list[Table], device: str | None) -> None:
    variants, runs, classes = (folder / name for name in SHEETS)
    _write(variants, (line for table in tables for line in _variants(table, device)))
    _write(runs, (line for table in tables for line in _runs(table, folder)))
    _write(classes, (line for table in tables for line in _classes(table)))
