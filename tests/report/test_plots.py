from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np

from syntagma.report import plots

LABELS = ["<script>&", "$x^2$", f"fill: {plots.TEXT_COLOUR}", "图书馆"]


def extract_texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_bar_chart_escapes_labels_and_uses_css_colours():
    svg = plots.draw_bar_chart(LABELS, [4, 3, 2, 1], "count")
    assert set(LABELS) <= set(extract_texts(svg))
    assert "var(--accent" in svg
    assert svg == plots.draw_bar_chart(LABELS, [4, 3, 2, 1], "count")


def test_concurrent_plots_are_identical_and_preserve_matplotlib_settings():
    def draw_chart(_):
        return plots.draw_bar_chart(LABELS, [4, 3, 2, 1], "count")

    expected, settings = draw_chart(0), matplotlib.rcParams.copy()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(draw_chart, range(8))) == {expected}
    assert dict.__eq__(matplotlib.rcParams, settings)


def test_scatter_plot_omits_overlapping_label():
    points = np.array([[0, 0], [1, 1], [0, 0.001], [1, 0]])
    assert extract_texts(plots.draw_labelled_points(points, LABELS)) == [
        LABELS[0],
        LABELS[1],
        LABELS[3],
    ]
