"""The confusion matrix, bars, violins, calibration and the map of features."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from mmplant.evaluation.confidence import BINS, Calibration, principal_plane
from mmplant.reports.figures import COLOURS, add_legend, label, new_figure, styled

_MARKERS = "os^Dv<>ph"


@styled
def confusion_matrix(counts: np.ndarray, names: Sequence[str]) -> Figure:
    """A row for each labelled class. The shade is a cell's share of its row."""
    size = len(names)
    cell = max(0.55 if size <= 10 else 0.27, 0.08 * len(str(counts.max())) + 0.06)
    figure, (axes,) = new_figure(size * cell, size * cell)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    for row, column in zip(*counts.nonzero(), strict=True):
        ink = "white" if shares[row, column] > 0.55 else "black"
        style = dict(ha="center", va="center_baseline", size=8, color=ink, in_layout=False)
        axes.text(column + 0.5, row + 0.5, str(counts[row, column]), **style)  # type: ignore[arg-type]
    places, texts = np.arange(size) + 0.5, list(map(label, names))
    axes.set_xticks(places, texts, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(places, texts)
    axes.set(xlabel="Predicted", ylabel="Labelled", ylim=(size, 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


@styled
def bars(rows: Sequence[str], series: Mapping[str, Sequence[float]], unit: str = "") -> Figure:
    """Scores from 0 to 1, or counts of a `unit`. Each row has a bar of each series."""
    figure, (axes,) = new_figure(3.8, (0.12 + 0.18 * len(series)) * len(rows) + 0.15)
    height, handles = 0.8 / len(series), []
    for index, values in enumerate(series.values()):
        places = np.arange(len(rows)) - 0.4 + (index + 0.5) * height
        handles.append(axes.barh(places, values, height, color=COLOURS[index]))
        axes.bar_label(handles[-1], fmt="{:,.0f}" if unit else "{:.3f}", padding=3, size=8)
    axes.set_yticks(range(len(rows)), rows)
    axes.set(xlabel=unit, ylim=(len(rows) - 0.5, -0.5))
    if unit:
        axes.set_xlim(0, max(1, *map(max, series.values())) * 1.12)
        axes.locator_params("x", integer=True, nbins=6)
    else:
        axes.set_xticks(np.linspace(0, 1, 6))
        axes.set_xlim(0, 1.12)
        add_legend(axes, handles, list(series))
    return figure


@styled
def violins(samples: Mapping[str, np.ndarray]) -> Figure:
    """Each class's probabilities, as a density and as one dot a photo."""
    figure, (axes,) = new_figure(4.4, (0.55 if len(samples) <= 10 else 0.3) * len(samples))
    rng = np.random.default_rng(0)
    for row, values in enumerate(samples.values()):
        if np.ptp(values) > 1e-6:  # equal values have no density
            parts: dict = axes.violinplot([values], [row], widths=0.85, showextrema=False)
            # Turned by hand: the option for it differs between Matplotlib's releases.
            (body,) = parts["bodies"]
            body.set_verts([body.get_paths()[0].vertices[:, ::-1]])
            body.set(facecolor=COLOURS[0], alpha=0.3)
        shown = rng.permutation(values)[:200]
        axes.plot(shown, row + rng.uniform(-0.2, 0.2, len(shown)), ".", ms=3, color=COLOURS[0])
    medians = [np.median(values) for values in samples.values()]
    axes.plot(medians, range(len(samples)), "|", color="black", ms=14, mew=1.5)
    axes.set_yticks(range(len(samples)), list(map(label, samples)))
    axes.set(xlim=(-0.02, 1.02), ylim=(len(samples) - 0.5, -0.5))
    axes.set_xlabel("Probability given to the labelled class")
    axes.grid(axis="x")
    return figure


@styled
def reliability(bins: Calibration) -> Figure:
    figure, (axes, counts) = new_figure(2.7, 2.7, 2)
    used = bins.photos > 0
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot(bins.confidence[used], bins.accuracy[used], "o-", color=COLOURS[0], clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Confidence", ylabel="Accuracy")
    axes.grid()
    counts.bar((np.arange(BINS) + 0.5) / BINS, bins.photos, 0.9 / BINS, color=COLOURS[0])
    counts.set(xlim=(0, 1), xlabel="Confidence", ylabel="Photos")
    counts.locator_params("y", integer=True)
    return figure


@styled
def feature_map(
    features: np.ndarray, labels: np.ndarray, names: Sequence[str], prototypes: np.ndarray | None
) -> Figure:
    """(N, D) features and (C, D) prototypes. A prototype of zeros is not yet learned."""
    figure, (axes,) = new_figure(4.2, 3.6)
    points = features if prototypes is None else np.vstack([features, prototypes])
    points, shares = principal_plane(features, points)
    handles, texts = [], []
    for index, name in enumerate(names):
        shape, colour = divmod(index, len(COLOURS))
        style: dict = dict(color=COLOURS[colour], marker=_MARKERS[shape % len(_MARKERS)], ls="")
        members = points[: len(labels)][labels == index][:300]
        handles += axes.plot(*members.T, ms=4, mew=0, alpha=0.7, **style)
        texts.append(label(name))
        if prototypes is not None and prototypes[index].any():
            axes.plot(*points[len(labels) + index], ms=11, mec="black", mew=1.5, zorder=3, **style)
    if prototypes is not None:
        handles += axes.plot([], [], "o", ms=9, mec="black", mew=1.5, color="white")
        texts.append("prototype")
    add_legend(axes, handles, texts, rows=20)
    axes.set(xlabel=f"Component 1 ({shares[0]:.0%})", ylabel=f"Component 2 ({shares[1]:.0%})")
    axes.set(xticks=[], yticks=[])
    return figure
