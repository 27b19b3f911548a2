"""A run's losses and validation scores over time."""

import csv
import io
import json
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mmplant.data.files import read_text
from mmplant.engine.runs import HISTORY, METRICS, Run
from mmplant.reports.figures import add_legend, label, line_style, metric_name, new_figure, styled
from mmplant.reports.page import Page

Series = dict[str, dict[float, float]]
_NOT_SCORES = ("epoch", "iter", "step", "lr", "base_lr", "time", "data_time", "memory", "grad_norm")


def read_history(folder: Path) -> tuple[Series, Series]:
    """Losses and scores by name, each from an epoch (or a step, in MMEngine's log) to a value."""
    if (folder / HISTORY).exists():
        rows = list(csv.DictReader(io.StringIO(read_text(folder / HISTORY))))
        clock = "epoch"
    else:  # a config with MMEngine's own hooks
        logs = sorted(folder.glob("*/vis_data/scalars.json"))
        rows = [json.loads(line) for log in logs for line in read_text(log).splitlines()]
        clock = "step"
    losses: Series = {}
    scores: Series = {}
    for row in rows:
        training = clock == "step" and "loss" in row
        for name, value in row.items():
            if value != "" and name not in _NOT_SCORES and ("loss" in name or not training):
                series = losses if "loss" in name else scores
                series.setdefault(name, {})[float(row[clock])] = float(value)
    return losses, scores


@styled
def plot_history(series: Series, names: tuple[str, str], best: int | None) -> Figure:
    figure, (axes,) = new_figure(3.8, 2.3)
    handles = [
        axes.plot(list(x), list(x.values()), marker="." if len(x) < 30 else "", **line_style(i))[0]
        for i, x in enumerate(series.values())
    ]
    texts = [label(metric_name(name)) for name in series]
    if best is not None:
        handles.append(axes.axvline(best, color="grey", linestyle=":"))
        texts.append(f"best epoch ({best})")
    add_legend(axes, handles, texts)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.set(xlabel=names[0], ylabel=names[1], ylim=(0, 1.03 * axes.get_ylim()[1]))
    axes.grid()
    return figure


def add_section(page: Page, folder: Path) -> None:
    losses, scores = read_history(folder)
    best = Run(folder).metrics.get("epoch") if (folder / METRICS).exists() else None
    clock = "Epoch" if (folder / HISTORY).exists() else "Step"
    if losses:
        page.section("Training")
        figure = plot_history(losses, (clock, "Training loss"), None)
        page.figure("losses", figure, "The loss on the training photos, and its parts.")
    if scores:
        figure = plot_history(scores, (clock, "Validation score"), best)
        page.figure("validation", figure, "The scores on the validation photos during training.")
