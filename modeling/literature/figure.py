"""Draws an overview of records as bar charts, like Figure 3 of Yu et al. (arXiv:2604.08703).

A record is one relationship between QoS and QoE. The overview counts the records by protocol, device and so
on.
"""

import textwrap
import warnings
from typing import IO

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modeling.chart_style import BLUE, GREY, STYLE
from modeling.literature.results import RecordsOverview, ValueCount
from modeling.literature.search import PANELS, UNSTATED

FORMATS = ("png", "svg", "pdf")
_MAX_BARS = 9
_MAX_LABEL_CHARACTERS = 28


def draw(overview: RecordsOverview, output: IO[bytes], file_format: str) -> None:
    """Writes a figure with a panel for each field, in one of the FORMATS."""
    # Matplotlib warns of each character that the font lacks. The box that it draws instead already shows the
    # problem, so the warnings are suppressed.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure(figsize=(14, 5.6), layout="constrained")
        figure.suptitle(f"Share of {overview['records']:,} records")
        for axes, letter, field in zip(figure.subplots(2, 4).flat, "abcdefgh", PANELS, strict=True):
            _draw_panel(axes, f"({letter}) {PANELS[field]}", overview["panels"][field][:_MAX_BARS])
        figure.savefig(output, format=file_format, dpi=110)


def _draw_panel(axes: Axes, title: str, counts: list[ValueCount]) -> None:
    positions = range(len(counts))
    colours = [GREY if count["value"] == UNSTATED else BLUE for count in counts]
    bars = axes.barh(positions, [100 * count["share"] for count in counts], color=colours)
    axes.bar_label(bars, fmt="%.1f%%", padding=2)
    axes.set_yticks(positions, [_shorten(count["value"]) for count in counts])
    axes.set(title=title, xticks=[], ylim=(_MAX_BARS - 0.4, -0.6), xmargin=0.25)
    axes.spines["bottom"].set_visible(False)


def _shorten(label: str) -> str:
    return textwrap.fill(label + " ", _MAX_LABEL_CHARACTERS, max_lines=1, placeholder="…")
