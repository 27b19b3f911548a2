"""One self-contained HTML page. All text is escaped, and the page runs and loads nothing."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from mmplant import __version__
from mmplant.data.files import atomic_write
from mmplant.reports.figures import save_figure
from mmplant.reports.files import FIGURES, REPORT

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "–" if value != value else f"{value:.3f}"
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


class Page:
    """Collects blocks in order. Each figure is also saved in `folder / figures`."""

    def __init__(self, folder: Path, title: str, subtitle: str = "") -> None:
        self.folder, self.title, self.subtitle = folder, title, subtitle
        self.blocks: list[dict[str, Any]] = []

    def _add(self, kind: str, **fields: Any) -> None:
        self.blocks.append(dict(fields, kind=kind))

    def section(self, title: str) -> None:
        self._add("section", text=title)

    def text(self, text: str, warning: bool = False) -> None:
        self._add("text", text=text, warning=warning)

    def facts(self, facts: Mapping[str, object]) -> None:
        self._add("facts", rows=[(name, _cell(value)) for name, value in facts.items()])

    def tiles(self, tiles: Iterable[tuple[str, object, str]]) -> None:
        """Large figures, each as (name, value, remark)."""
        self._add("tiles", rows=[(name, _cell(value), remark) for name, value, remark in tiles])

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1
    ) -> None:
        """Floats get three decimals. Columns after the first `text_columns` align right."""
        cells = [list(map(_cell, row)) for row in rows]
        self._add("table", header=header, rows=cells, text_columns=text_columns)

    def figure(self, name: str, figure: "Figure", caption: str) -> None:
        """`name` is that of its files, so it must not be a user's text."""
        source = _data_url(save_figure(figure, self.folder / FIGURES / name), "svg+xml")
        self._add("figure", source=source, text=caption, file=f"{FIGURES}/{name}.pdf")

    def gallery(self, pictures: Iterable[tuple[bytes, str, str]], wide: bool = False) -> None:
        """Each picture as (JPEG, title, remark)."""
        rows = [(_data_url(jpeg, "jpeg"), title, remark) for jpeg, title, remark in pictures]
        self._add("gallery", rows=rows, wide=wide)

    def write(self, name: str = REPORT) -> Path:
        source = Path(__file__).with_name("page.html").read_text("utf-8")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        with atomic_write(self.folder / name) as file:
            file.write(template.render(vars(self), version=__version__).encode(errors="replace"))
        return self.folder / name
