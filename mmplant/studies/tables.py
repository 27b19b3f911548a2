"""A study's tables as text for people: cells, notes, Markdown and LaTeX. Scores are percent."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tabulate import tabulate

from mmplant.data.dataset import counted
from mmplant.reports.figures import metric_name
from mmplant.studies.results import Row, Table

_LATEX = {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "±": r"$\pm$", "–": "--"}
_LATEX |= {c: f"\\{c}" for c in "&%$#_{}"} | {c: f"${c}$" for c in "<>|"} | {"[": "{[}", "*": "{*}"}


class Text(NamedTuple):
    """One table. Its `warnings` say why it may not be trusted, and its `notes` how to read it."""

    title: str
    header: list[str]
    rows: list[list[str]]
    warnings: list[str]
    notes: list[str]


def percent(mean: float | None, std: float | None = None) -> str:
    if mean is None:
        return "–"
    return f"{100 * mean:.1f}" + ("" if std is None else f" ± {100 * std:.1f}")


def _cells(table: Table, row: Row) -> dict[str, str]:
    variant, runs = row.variant, len(row.results)
    cells = {
        "Variant": variant.name,
        "Start": variant.start,
        "Size": str(variant.img_size),
        "Epochs": str(variant.epochs),
        "Runs": f"{runs} of {runs + len(row.failed)}" if row.failed else str(runs),
        **{metric_name(metric): percent(*row.score(metric)) for metric in table.metrics},
    }
    if len(table.rows) > 1:
        gap = row.less(table.baseline, table.main)
        span = "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * x for x in gap[:3])) if gap else "–"
        cells["Difference"] = span
        cells["Reading"] = gap.verdict if gap else "baseline" if row is table.baseline else "–"
    for name, key, unit, digits in (
        ("Params (M)", "parameters", 1e6, 2),
        ("GFLOPs", "gflops", 1, 1),
        ("FPS", "fps", 1, 1),
    ):
        cells[name] = f"{row.cost[key] / unit:.{digits}f}" if row.cost else "–"
    return cells


def _remarks(table: Table, costs: Mapping[str, Any]) -> tuple[list[str], list[str]]:
    scores = [result.metrics for result in table.results]
    warnings = [f"{job} failed: {why}" for row in table.rows for job, why in row.failed]
    if not scores:
        return warnings, []
    if any(score["leaking"] for score in scores):
        warnings.append("LEAKING: some scored photos, or copies of them, were trained on.")
    if not costs.get("quiet", True):
        warnings.append("The machine was busy during timing. Delete costs.json to time again.")
    photos = sorted({score["photos"] for score in scores})
    notes = [
        f"Percent, as mean ± standard deviation over the runs, on the {scores[0]['split']} split "
        f"({f'{photos[0]:,} to ' * (len(photos) > 1)}{counted(photos[-1], 'photo')})."
    ]
    if "conf" in scores[0]:
        notes.append(f"Precision, recall and F1 count boxes with a score from {scores[0]['conf']}.")
    own = table.name == table.results[0].job.dataset
    if own and "val" in scores[0]["split"]:
        notes.append("Validation photos choose each run's best epoch, so these scores lean high.")
    if len(table.rows) > 1:
        several = any(len(row.results) > 1 for row in table.rows)
        notes.append(
            f"Difference: points of {metric_name(table.main)} above {table.baseline.variant.name}, "
            "with a 95% interval over the choice of photos"
            + (" and the runs." if several else ". One run cannot show the noise of training.")
        )
    if costs:
        notes.append(
            f"FPS: batch 1, float32, from a scaled photo to its result ({costs['device']})."
        )
    first = table.results[0]
    about_data = [*(first.job.notes if own else ()), *first.metrics["notes"]]
    if about_data and first.job.fold is not None:
        notes.append(f"Of fold {first.job.fold}:")
    notes += dict.fromkeys(about_data)
    return warnings, notes


def as_text(table: Table, title: str, notes: Sequence[str], costs: Mapping[str, Any]) -> Text:
    rows = [_cells(table, row) for row in table.rows]
    # What all variants share is said once.
    same = {k: rows[0][k] for k in ("Start", "Size", "Epochs") if len({r[k] for r in rows}) == 1}
    header = [name for name in rows[0] if name not in same]
    warnings, remarks = _remarks(table, costs)
    if same:
        shared = ", ".join(f"{key.lower()} {value}" for key, value in same.items())
        remarks.insert(0, f"All variants: {shared}.")
    cells = [[row[name] for name in header] for row in rows]
    return Text(f"{title}: {table.name}", header, cells, warnings, [*notes, *remarks])


def _escaped(text: Text, escape: Any) -> Text:
    def clean(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(clean, value))
        return escape("".join(c if c.isprintable() else " " for c in value))

    return Text(*map(clean, text))


def _grid(text: Text, style: str) -> str:
    align = ["left"] + ["right"] * (len(text.header) - 1)
    return tabulate(text.rows, text.header, style, disable_numparse=True, colalign=align)


def plain(text: Text) -> str:
    text = _escaped(text, str)
    return "\n".join([text.title, _grid(text, "simple"), *text.warnings, *text.notes, ""])


def markdown(text: Text) -> str:
    text = _escaped(text, lambda value: re.sub(r"[\\`*_|<>\[\]&$~#]", r"\\\g<0>", value))
    notes = [f"- **{warning}**" for warning in text.warnings] + [f"- {x}" for x in text.notes]
    return "\n".join([f"## {text.title}", "", _grid(text, "pipe"), "", *notes, ""])


def latex(text: Text) -> str:
    """Needs the packages booktabs and graphicx."""
    text = _escaped(text, lambda value: value.translate(str.maketrans(_LATEX)))
    header, *rows = (" & ".join(row) + r" \\" for row in (text.header, *text.rows))
    lines = [
        r"\begin{table*}",
        rf"\caption{{{' '.join([f'{text.title}.', *text.warnings, *text.notes])}}}",
        r"\resizebox{\linewidth}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(text.header) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join([*lines, ""])
