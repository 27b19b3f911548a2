"""A study's report.html."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mmplant.reports.curves import precision_recall
from mmplant.reports.figures import add_legend, label, line_style, metric_name, new_figure, styled
from mmplant.reports.history import Series, plot_history, read_history
from mmplant.reports.page import Page
from mmplant.studies.results import Row, Table
from mmplant.studies.sheets import by_class
from mmplant.studies.tables import Text, percent

_MARKERS = "os^Dv"


def _percent(row: Row, metric: str) -> tuple[float, float]:
    mean, std = row.score(metric)
    return np.nan if mean is None else 100 * mean, 100 * (std or 0)


def _by_row(rows: Sequence[Row], panels: int, width: float) -> tuple[Figure, list]:
    figure, plots = new_figure(width, 0.26 * len(rows) + 0.3, panels, gap=0.25)
    for axes in plots:
        names = [label(row.variant.name) if axes is plots[0] else "" for row in rows]
        axes.set_yticks(range(len(rows)), names)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.locator_params("x", nbins=round(width * 1.7))
        axes.grid()
    return figure, plots


@styled
def error_bars(rows: Sequence[Row], metrics: Sequence[str]) -> Figure:
    figure, plots = _by_row(rows, len(metrics), 1.3)
    for axes, metric in zip(plots, metrics, strict=True):
        for place, row in enumerate(rows):
            mean, std = _percent(row, metric)
            colour = line_style(place)["color"]
            axes.errorbar(mean, place, xerr=std, fmt="o", ms=4, capsize=3, color=colour)
        axes.set_xlabel(f"{metric_name(metric)} (%)")
    return figure


@styled
def differences(rows: Sequence[Row], table: Table) -> Figure:
    figure, (axes,) = _by_row(rows, 1, 3.8)
    axes.axvline(0, color="black", lw=0.8)
    for place, row in enumerate(rows):
        if gap := row.less(table.baseline, table.main):
            low, mean, high = 100 * np.array([gap.low, gap.mean, gap.high])
            colour = line_style(place)["color"]
            axes.plot([low, mean, high], [place] * 3, "o-", ms=4, markevery=[1], color=colour)
    axes.set_xlabel(
        f"{metric_name(table.main)} above {label(table.baseline.variant.name)} (points)"
    )
    return figure


@styled
def accuracy_against_speed(rows: Sequence[Row], metric: str) -> Figure:
    figure, (axes,) = new_figure()
    handles = []
    for index, row in enumerate(rows):
        mean, std = _percent(row, metric)
        style = dict(fmt=_MARKERS[index % len(_MARKERS)], color=line_style(index)["color"])
        handles.append(axes.errorbar(row.cost["fps"], mean, std, capsize=3, **style))  # type: ignore[arg-type]
    add_legend(axes, handles, [label(row.variant.name) for row in rows])
    axes.set(xlabel="FPS at batch 1", ylabel=f"{metric_name(metric)} (%)")
    axes.set_xlim(0, 1.08 * max(row.cost["fps"] for row in rows))
    axes.grid()
    return figure


def _training_curves(rows: Sequence[Row]) -> dict[str, Series]:
    """For the loss and each validation score, each variant's mean over its runs by epoch."""
    curves: dict[str, Series] = defaultdict(dict)
    for row in rows:
        values: dict[str, dict] = defaultdict(lambda: defaultdict(list))
        for result in row.results.values():
            losses, scores = read_history(result.job.folder)
            for name, series in (losses | scores).items():
                for epoch, value in series.items():
                    values[name][epoch].append(value)
        for name, epochs in values.items():
            curves[name][row.variant.name] = {
                x: float(np.mean(y)) for x, y in sorted(epochs.items())
            }
    return curves


def _add_figures(page: Page, table: Table, rows: list[Row], suffix: str) -> None:
    def add(name: str, figure: Figure, caption: str) -> None:
        page.figure(name + suffix, figure, caption)

    if any(row.less(table.baseline, table.main) for row in rows):
        caption = "95% intervals. One that crosses the line does not show a real difference."
        add("differences", differences(rows, table), caption)
    add("error-bars", error_bars(rows, table.metrics), "Mean and standard deviation of the runs.")
    if all(row.cost for row in rows):
        add("speed", accuracy_against_speed(rows, table.main), "Up and to the right is better.")
    if table.results[0].precisions:
        curves = {
            row.variant.name: np.array([x.precisions for x in row.results.values()]).mean(0)
            for row in rows
        }
        caption = "At IoU 0.5, averaged over classes and runs. The legend gives mAP@50."
        add("precision-recall", precision_recall(curves), caption)
    if table.name != table.results[0].job.dataset:
        return  # the training is shown with its own dataset
    training = _training_curves(rows)
    caption = "Mean of the runs. Only variants with the same kind of loss compare."
    add("loss", plot_history(training["loss"], ("Epoch", "Training loss"), None), caption)
    for metric in filter(training.__contains__, table.metrics):
        names = ("Epoch", f"Validation {metric_name(metric)}")
        add(
            f"validation-{metric}", plot_history(training[metric], names, None), "Mean of the runs."
        )


def _add_details(page: Page, table: Table, rows: list[Row]) -> None:
    metric = "mAP50" if "mAP50" in table.metrics else "f1"
    classes = [by_class(row, metric) for row in rows]
    page.text(f"{metric_name(metric)} by class, in percent. classes.csv has the other scores.")
    page.table(
        ["Class", *(row.variant.name for row in rows)],
        ([name, *(percent(*scores[name]) for scores in classes)] for name in classes[0]),
    )
    page.text("Each run, in percent. runs.csv names their folders.")
    page.table(
        ["Variant", "Run", *map(metric_name, table.metrics)],
        (
            [job.variant.name, job.folder.name, *(percent(scores[x]) for x in table.metrics)]
            for job, scores, *_ in table.results
        ),
        text_columns=2,
    )


def write_page(folder: Path, title: str, tables: list[Table], texts: list[Text]) -> Path:
    page = Page(folder, title, "All variants of a table share one split.")
    for number, (table, text) in enumerate(zip(tables, texts, strict=True), 1):
        page.section(table.name)
        for warning in text.warnings:
            page.text(warning, warning=True)
        page.table(text.header, text.rows)
        page.text(" ".join(text.notes))
        if rows := [row for row in table.rows if row.results]:
            _add_figures(page, table, rows, f"-{number}" if len(tables) > 1 else "")
            _add_details(page, table, rows)
    return page.write()
