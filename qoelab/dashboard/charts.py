"""Builds Plotly figures as plain JSON, which static/charts.js draws in the page's colours."""

from collections import defaultdict
from typing import Any

from modeling.translation.results import ReverseTranslation, ScoredLink
from qoelab.wording.links import UNITS, parameter_value

# A figure or a part of one, in Plotly's own JSON schema.
PlotlyJson = dict[str, Any]

# Okabe and Ito's palette, whose colours colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#8a94a0"
_LINK_AXIS_TITLES = {
    "throughput_kbps": "throughput, kbit/s",
    "loss_pct": "loss, %",
    "rtt_ms": "round trip, ms",
}


def frontier_chart(translation: ReverseTranslation) -> PlotlyJson | None:
    """Returns a chart of the links that just reach a MOS, or None if there are fewer than two.

    The solved parameter is drawn against the round trip or, where that is fixed, against the loss.
    There is a line for each value of the third parameter.
    """
    links, y_name = translation["frontier"], translation["solved_for"]
    if len(links) < 2 or y_name is None:
        return None
    x_name = "rtt_ms" if len({link["rtt_ms"] for link in links}) > 1 else "loss_pct"
    [line_name] = set(UNITS) - {x_name, y_name}
    lines: defaultdict[float, list[ScoredLink]] = defaultdict(list)
    for link in links:
        lines[parameter_value(link, line_name)].append(link)
    traces = [
        {
            "x": [parameter_value(link, x_name) for link in lines[value]],
            "y": [parameter_value(link, y_name) for link in lines[value]],
            "name": f"{value:g}{UNITS[line_name]}",
            "mode": "lines+markers",
        }
        for value in sorted(lines)
    ]
    layout = {
        "height": 300,
        "showlegend": True,
        "colorway": COLOURS,
        "xaxis": {"title": {"text": _LINK_AXIS_TITLES[x_name]}, "rangemode": "tozero"},
        "yaxis": {"title": {"text": _LINK_AXIS_TITLES[y_name]}, "rangemode": "tozero"},
    }
    return {"data": traces, "layout": layout}
