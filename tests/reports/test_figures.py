from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from mmplant.reports import charts, curves
from mmplant.reports.figures import label, save_figure, styled
from mmplant.reports.page import Page

AWKWARD = ["<script>alert(1)</script> & $x^$", "_hidden\x01 早疫病"]
LONG = [f"Tomato___Spider_mites Two-spotted_spider_mite, stage {i}" for i in range(28)]


def figures(names):
    count, rng = len(names), np.random.default_rng(0)
    labels = np.arange(4 * count) % count
    features = rng.normal(size=(4 * count, 8))
    return {
        "confusion": lambda: charts.confusion_matrix(np.eye(count, dtype=int) * 12345, names),
        "curves": lambda: curves.precision_recall({name: rng.random(101) for name in names}),
        "violins": lambda: charts.violins({n: rng.random(1 + i % 9) for i, n in enumerate(names)}),
        "features": lambda: charts.feature_map(features, labels, names, features[:count]),
    }


@styled
def text_boxes(figure, names):
    """Of the level class names, and of the counts."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw_without_rendering()
    (axes,) = figure.axes
    legend = axes.get_legend().get_texts() if axes.get_legend() else []
    texts = [x for x in (*axes.get_yticklabels(), *legend) if x.get_text().startswith(names)]
    return [text.get_window_extent(renderer) for text in (*texts, *axes.texts)]


@pytest.mark.parametrize("names", [AWKWARD, AWKWARD + LONG], ids=["2", "30"])
@pytest.mark.parametrize("kind", ["confusion", "curves", "violins", "features"])
def test_every_name_is_shown_as_text_and_none_overlap(kind, names, tmp_path):
    figure, shown = figures(names)[kind](), tuple(map(label, names))
    svg = ElementTree.fromstring(save_figure(figure, tmp_path / kind, ["svg"]))
    texts = [text.text for text in svg.iter("{http://www.w3.org/2000/svg}text")]
    assert all(any(text.startswith(name) for text in texts) for name in shown)
    boxes = text_boxes(figure, shown)
    assert len(boxes) >= len(names)
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert matplotlib.rcParams["text.parse_math"]  # the user's own style is untouched


def test_a_page_shows_any_text_as_text(tmp_path):
    text = '"><img src=x onerror=alert(1)>{{ 7 * 7 }}\udcff'
    page = Page(tmp_path, text, text)
    page.section(text)
    page.text(text)
    page.facts({text: text})
    page.tiles([(text, text, text)])
    page.table([text], [[text]])
    page.gallery([(b"", text, text)])
    html = page.write().read_text("utf-8")
    assert "<img src=x" not in html
    assert html.count("&#34;&gt;&lt;img src=x onerror=alert(1)&gt;{{ 7 * 7 }}") == 16
