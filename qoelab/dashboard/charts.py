"""Plotly figures of many sessions, as plain JSON. static/charts.js gives them their common look."""

import html
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import groupby
from operator import itemgetter
from typing import Any

from qoelab.terminal import plain
from qoelab.views.listing import number
from storage.query.summary import Summary, Trend, TrendPoint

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
    "throughput_kbps": ("throughput, kbit/s", " kbit/s"),
    "loss_pct": ("loss, %", "% loss"),
    "rtt_ms": ("round trip, ms", " ms"),
}
_MANY_FAILED = 0.2
_MOST_BANDS = 3
_LONGEST_NAME = 28


def labels(groups: Sequence[Summary]) -> list[str]:
    """Short and distinct. Plotly reads tags and links in any text."""
    found, seen, half = [], Counter[str](), _LONGEST_NAME // 2
    for group in groups:
        text = _name(group).removeprefix("https://").removeprefix("http://")
        text = text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[1 - half :]}"
        seen[text] += 1
        found.append(html.escape(text + f" ({seen[text]})" * (seen[text] > 1), quote=False))
    return found


def _name(group: Summary) -> str:
    value = next(iter(group.group.values()), "all")
    return "(none)" if value is None else plain(str(value))


def _hover(group: Summary) -> str:
    return html.escape(_name(group)[:200], quote=False)


def trend_chart(whole: Trend, groups: Sequence[Trend], zone: tzinfo) -> Figure | None:
    """The first groups. Where their bars would hide each other, only those of all sessions are drawn."""
    drawn = [group for group in groups if any(group.points)][: len(COLOURS)]
    few = len(drawn) <= _MOST_BANDS
    traces = [] if few else _trend(whole, "all", "#8a94a0", zone, band=True)[:1]
    for group, name, colour in zip(drawn, labels([group.summary for group in drawn]), COLOURS, strict=False):
        traces += _trend(group, name, colour, zone, band=few)
    if not (times := [point.at for point in whole.points if point]):
        return None
    margin = max((times[-1] - times[0]) / 30, timedelta(minutes=2))
    layout = {
        "height": 340,
        "showlegend": True,
        "xaxis": {"type": "date", "range": [_time(times[0] - margin, zone), _time(times[-1] + margin, zone)]},
        "yaxis": {"title": {"text": "MOS"}, "range": [0.85, 5]},
    }
    return {"data": traces, "layout": layout}


def _trend(trend: Trend, name: str, colour: str, zone: tzinfo, *, band: bool) -> list[Figure]:
    """Its line, and crosses where many sessions failed."""
    points, shared = trend.points, {"name": name, "legendgroup": name}
    deviations = [point and point.deviation for point in points]
    line = {
        "x": [point and _time(point.at, zone) for point in points],
        "y": [point and point.mos for point in points],
        "mode": "lines+markers",
        "line": {"color": colour, "width": 2},
        "marker": {"size": 5},
        "error_y": {"array": deviations, "visible": band, "color": f"{colour}40", "thickness": 7, "width": 0},
        "text": [point and _described(trend, point) for point in points],
        "hovertemplate": "%{x}<br>%{text}<extra></extra>",
    }
    failing = [p for p in points if p and p.failed and p.failed >= _MANY_FAILED * (p.scored + p.failed)]
    crosses = {
        "x": [_time(point.at, zone) for point in failing],
        "y": [1] * len(failing),
        "mode": "markers",
        "marker": {"symbol": "x", "size": 9, "color": colour},
        "text": [_described(trend, point) for point in failing],
        "hovertemplate": line["hovertemplate"],
        "showlegend": False,
    }
    return [shared | line, *[shared | crosses] * bool(failing)]


def _described(trend: Trend, point: TrendPoint) -> str:
    mos = f"MOS {number(point.mos, 2)}, deviation {number(point.deviation, 2)}"
    return f"{_hover(trend.summary)}<br>{mos}<br>{point.scored:,} scored, {point.failed:,} failed"


def _time(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S}"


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
        "text": [f"{each.sessions:,} sessions<br>{_hover(group)}" for group, each in known],
        "hovertemplate": "%{x:,.2f}; %{text}<extra></extra>",
    }
    names = labels([group for group, _ in known])
    layout = {
        "height": 90 + 28 * max(len(known), 3),
        "xaxis": {"title": {"text": FIGURES[figure]}, "side": "top"}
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
    """Against the round trip or, where that is fixed, the loss."""
    points, solved = answer["frontier"], answer["solved_for"]
    if len(points) < 2:
        return None
    across = "rtt_ms" if len({point["rtt_ms"] for point in points}) > 1 else "loss_pct"
    [by] = set(_AXES) - {solved, across}
    traces = []
    for value, line in groupby(sorted(points, key=itemgetter(by)), itemgetter(by)):
        x, y = zip(*map(itemgetter(across, solved), line), strict=True)
        traces.append({"x": x, "y": y, "name": f"{value:g}{_AXES[by][1]}", "mode": "lines+markers"})
    axes = {
        axis: {"title": {"text": _AXES[name][0]}, "rangemode": "tozero"}
        for axis, name in (("xaxis", across), ("yaxis", solved))
    }
    return {"data": traces, "layout": {"height": 360, "showlegend": True, "colorway": COLOURS} | axes}
