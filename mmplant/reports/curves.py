"""Line plots with one line a class or a model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mmplant.evaluation.matches import RECALLS
from mmplant.reports.figures import add_legend, label, line_style, metric_name, new_figure, styled


@styled
def unit_curves(
    x: np.ndarray,
    curves: Mapping[str, np.ndarray],
    overall: np.ndarray | None,
    names: tuple[str, str],
    show_mean: bool = False,
) -> Figure:
    """Curves in the unit square, with `overall` in bold. `names` are those of the two axes."""
    figure, (axes,) = new_figure()
    lines: list = [
        (name, y, dict(line_style(i), lw=1.1)) for i, (name, y) in enumerate(curves.items())
    ]
    if overall is not None:
        lines.insert(0, ("all classes", overall, dict(color="black", lw=2.2, zorder=3)))
    handles = [axes.plot(x, y, **style)[0] for _, y, style in lines]
    texts = [label(name) + (f" ({y.mean():.3f})" if show_mean else "") for name, y, _ in lines]
    add_legend(axes, handles, texts)
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel=names[0], ylabel=names[1])
    axes.grid()
    return figure


def precision_recall(curves: Mapping[str, np.ndarray], overall: np.ndarray | None = None) -> Figure:
    """Each curve is COCO's 101 precisions. The legend gives their mean, which is the AP."""
    return unit_curves(RECALLS, curves, overall, ("Recall", "Precision"), show_mean=True)


@styled
def f1_curves(
    confs: np.ndarray, curves: Mapping[str, np.ndarray], overall: np.ndarray, best: float | None
) -> Figure:
    figure = unit_curves(confs, curves, overall, ("Confidence threshold", "F1"))
    if best is not None:
        figure.axes[0].axvline(best, color="grey", linestyle=":")
    return figure


@styled
def robustness_curves(metrics: Mapping[str, Any], names: Sequence[str]) -> Figure:
    """A plot for each fault in `metrics`, which starts from the score on the clean photos."""
    figure, panels = new_figure(1.45, 2.1, len(metrics["robustness"]), gap=0.2)
    for axes, (kind, grades) in zip(panels, metrics["robustness"].items(), strict=True):
        handles = [
            axes.plot([row[name] for row in (metrics, *grades)], marker="o", **line_style(i))[0]
            for i, name in enumerate(names)
        ]
        axes.set_xticks(range(len(grades) + 1), ["none", *(str(row["level"]) for row in grades)])
        axes.set(title=kind, xlabel=grades[0]["unit"], ylim=(0, 1.04))
        axes.tick_params(labelleft=axes is panels[0])
        axes.margins(x=0.1)
        axes.grid()
    add_legend(panels[-1], handles, list(map(metric_name, names)))
    return figure
