"""One look for every figure, and its files.

A plot has a fixed size and its labels hang outside it. The file grows to hold them, so none is
clipped, however long.
"""

import io
import warnings
from collections.abc import Callable, Sequence
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from mmplant.data.files import atomic_write

F = TypeVar("F", bound=Callable)
# Paul Tol's colours, which people with colour blindness can tell apart.
COLOURS = ("#0077bb", "#ee7733", "#009988", "#cc3311", "#33bbee", "#ee3377", "#999933", "#882255")
_DASHES = ("-", "--", ":", "-.")
_CJK_FONTS = ("Noto Sans CJK SC", "Microsoft YaHei", "Arial Unicode MS", "WenQuanYi Zen Hei")
_LONGEST_LABEL = 46


@cache
def _style() -> dict[Any, Any]:
    installed = {font.name for font in fontManager.ttflist}
    return {
        "font.family": ["DejaVu Sans", *(f for f in _CJK_FONTS if f in installed), "sans-serif"],
        "font.size": 9,
        "figure.autolayout": False,
        "figure.constrained_layout.use": False,
        "text.parse_math": False,  # a class may be named "$5"
        "text.usetex": False,
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": "#e4e4e4",
        "legend.frameon": False,
        "svg.fonttype": "none",  # text stays text, and the browser has fonts for every script
        "svg.hashsalt": "mmplant",
        "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    }


def styled(function: F) -> F:
    """Runs a function that draws or saves a figure in our style, and leaves the user's as it is."""

    @wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        with matplotlib.rc_context(_style()), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            return function(*args, **kwargs)

    return cast(F, run)


def label(text: object) -> str:
    """A user's name for something, on one line of limited length."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    half = _LONGEST_LABEL // 2
    return line if len(line) <= _LONGEST_LABEL else f"{line[: half - 1]}…{line[-half:]}"


def metric_name(key: str) -> str:
    names = {"mAP50": "mAP@50", "mAP50_95": "mAP@50–95", "f1": "F1"}
    plain = ("accuracy", "precision", "recall", "sensitivity", "specificity", "photos", "instances")
    return key.capitalize() if key in plain else names.get(key, key)


def line_style(index: int) -> dict[str, Any]:
    dash, colour = divmod(index, len(COLOURS))
    return dict(color=COLOURS[colour], linestyle=_DASHES[dash % len(_DASHES)])


def new_figure(
    width: float = 3.8, height: float = 2.9, panels: int = 1, gap: float = 0.8
) -> tuple[Figure, list[Axes]]:
    """Plots side by side, each of this size in inches. Call it from a `styled` function."""
    figure = Figure((panels * width + (panels - 1) * gap, height))
    spacing = dict(left=0, right=1, bottom=0, top=1, wspace=gap / width)
    return figure, list(figure.subplots(1, panels, squeeze=False, gridspec_kw=spacing)[0])


def add_legend(axes: Axes, handles: Sequence, names: Sequence[str], rows: int = 16) -> None:
    """To the right of the plot, where it covers nothing."""
    legend = axes.legend(
        handles,
        ["-"] * len(names),  # Matplotlib would drop a name that starts with an underscore
        loc="upper left",
        bbox_to_anchor=(1.02, 1),
        borderaxespad=0,
        ncols=max(-(-len(names) // rows), 1),
        fontsize=8,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


@styled
def save_figure(figure: Figure, stem: Path, formats: Sequence[str] = ("svg", "pdf")) -> bytes:
    """Writes STEM.svg and STEM.pdf, and returns the first."""
    box = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer()).padded(0.08)
    contents = []
    for suffix in formats:
        figure.savefig(buffer := io.BytesIO(), format=suffix, bbox_inches=box, dpi=300)
        contents.append(buffer.getvalue())
        with atomic_write(stem.with_name(f"{stem.name}.{suffix}")) as file:
            file.write(contents[-1])
    return contents[0]
