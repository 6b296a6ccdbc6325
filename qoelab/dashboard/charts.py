"""Plotly figures of many sessions, as plain JSON. static/charts.js gives them their common look."""

import html
from collections.abc import Sequence
from datetime import tzinfo
from itertools import groupby
from typing import Any

from qoelab.terminal import plain
from storage.query.summary import Summary, Trend

Figure = dict[str, Any]

# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
FIGURES = {
    "mos": "MOS",
    "failure_pct": "failed, %",
    "startup_delay_s": "start-up, s",
    "stall_count": "stalls a session",
    "stalled_pct": "time stalled, %",
    "video_bitrate_kbps": "video, kbit/s",
}
_AXES = {
    "throughput_kbps": "least throughput, kbit/s",
    "loss_pct": "most loss, %",
    "rtt_ms": "round trip, ms",
}
_MOST_BANDS = 3
_LONGEST_NAME = 28


def label(value: object) -> str:
    """Plotly reads tags and links in any text."""
    text = "(none)" if value is None else plain(str(value)).removeprefix("https://").removeprefix("http://")
    half = _LONGEST_NAME // 2
    return html.escape(
        text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[1 - half :]}", quote=False
    )


def trend_chart(whole: Trend, groups: Sequence[Trend], zone: tzinfo) -> Figure | None:
    """The first groups. Where their bands would hide each other, only that of all sessions is drawn."""
    scored = [group for group in groups if any(group.points)]
    few = len(scored) <= _MOST_BANDS
    traces = [] if few else [_trend(whole, "all", "#8a94a0", zone, band=True)]
    for group, colour in zip(scored, COLOURS, strict=False):
        traces.append(_trend(group, label(*group.summary.group.values()), colour, zone, band=few))
    layout = {"height": 340, "showlegend": True, "yaxis": {"title": {"text": "MOS"}, "range": [1, 5]}}
    return {"data": traces, "layout": layout | {"xaxis": {"type": "date"}}} if scored else None


def _trend(trend: Trend, name: str, colour: str, zone: tzinfo, *, band: bool) -> Figure:
    points = trend.points
    times = [point and f"{point.at.astimezone(zone):%Y-%m-%d %H:%M:%S.%f}" for point in points]
    line = {"x": times, "y": [point and point.mos for point in points], "name": name, "mode": "lines+markers"}
    deviations = [point and point.deviation for point in points]
    return line | {
        "line": {"color": colour, "width": 2},
        "marker": {"size": 5},
        "error_y": {"array": deviations, "visible": band, "color": f"{colour}40", "thickness": 7, "width": 0},
        "text": [
            p and f"{p.sessions:,} sessions" + (f", deviation {p.deviation:.2f}" if p.deviation else "")
            for p in points
        ],
        "hovertemplate": "%{x}<br>MOS %{y:.2f}; %{text}",
    }


def comparison_chart(groups: Sequence[Summary], figure: str) -> Figure | None:
    known = [(group, estimate) for group in groups if (estimate := getattr(group, figure)).value is not None]
    places = list(range(len(known)))
    ends = [
        (each.value - each.low, each.high - each.value) if each.low is not None else (0, 0)
        for _, each in known
    ]
    trace = {
        "x": [each.value for _, each in known],
        "y": places,
        "mode": "markers",
        "marker": {
            "size": 9,
            "color": COLOURS[0],
            "symbol": ["circle-open" if e.low is None else "circle" for _, e in known],
        },
        "error_x": {
            "arrayminus": [low for low, _ in ends],
            "array": [high for _, high in ends],
            "color": COLOURS[0],
        },
        "text": [f"{each.sessions:,} sessions" for _, each in known],
        "hovertemplate": "%{x:,.2f}; %{text}<extra></extra>",
    }
    names = [label(*group.group.values()) for group, _ in known]
    layout = {
        "height": 90 + 28 * max(len(known), 3),
        "xaxis": {"title": {"text": FIGURES[figure]}}
        | ({"range": [1, 5]} if figure == "mos" else {"rangemode": "tozero"}),
        "yaxis": {
            "tickvals": places,
            "ticktext": names,
            "range": [len(known) - 0.5, -0.5],
            "zeroline": False,
        },
    }
    return {"data": [trace], "layout": layout} if known else None


def frontier_chart(answer: dict[str, Any]) -> Figure | None:
    solved = answer["solved_for"]
    if solved in (None, "rtt_ms"):
        return None
    by, unit = ("loss_pct", "% loss") if solved == "throughput_kbps" else ("throughput_kbps", " kbit/s")
    traces = []
    for value, line in groupby(
        sorted(answer["frontier"], key=lambda point: point[by]), lambda point: point[by]
    ):
        x, y = zip(*((point["rtt_ms"], point[solved]) for point in line), strict=True)
        traces.append({"x": x, "y": y, "name": f"{value:g}{unit}", "mode": "lines+markers"})
    axes = {
        "xaxis": {"title": {"text": _AXES["rtt_ms"]}, "rangemode": "tozero"},
        "yaxis": {"title": {"text": _AXES[solved]}, "rangemode": "tozero"},
    }
    return {"data": traces, "layout": {"height": 360, "showlegend": True, "colorway": COLOURS} | axes}
