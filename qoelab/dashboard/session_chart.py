"""One session's panels on one time axis."""

from collections.abc import Iterator, Sequence
from typing import Any

from collector.derive.course import Course
from qoelab.dashboard.charts import COLOURS, Figure
from storage.session import Session

_BLUE, _RED, _GREEN, _PINK, _AMBER, _SKY = COLOURS
_PANEL_PX, _GAP = 112, 0.27

# Its title, its traces, and what its axis needs.
Panel = tuple[str, list[Figure], dict[str, Any]]


def session_chart(session: Session, course: Course) -> Figure | None:
    panels = list(_panels(session, course))
    if not panels:
        return None
    layout: dict[str, Any] = {
        "height": 70 + _PANEL_PX * len(panels),
        "hovermode": "x",
        "xaxis": {"title": {"text": "seconds since the page was opened"}, "anchor": f"y{len(panels) + 1}"},
        "shapes": [
            _shade(stall.time_s, stall.time_s + stall.duration_s, "#e02020") for stall in session.stalls
        ],
        "annotations": [],
    }
    if session.played_s and session.startup_delay_s and course.segments_s:
        layout["shapes"].append(
            _shade(course.segments_s[0] - session.startup_delay_s, course.segments_s[0], "#8a94a0")
        )
        layout["xaxis"]["range"] = [0, course.end_s]
    data = []
    for number, (title, traces, axis) in enumerate(panels):
        top = 1 - (number + _GAP) / len(panels)
        layout[f"yaxis{number + 2}"] = {
            "domain": [1 - (number + 1) / len(panels), top],
            "rangemode": "tozero",
            "nticks": 4,
        } | axis
        heading = {
            "text": title,
            "x": 0,
            "y": top,
            "xanchor": "left",
            "yanchor": "bottom",
            "showarrow": False,
        }
        layout["annotations"].append(heading | {"xref": "paper", "yref": "paper"})
        data += [trace | {"yaxis": f"y{number + 2}", "name": ""} for trace in traces]
    return {"data": data, "layout": layout}


def _panels(session: Session, course: Course) -> Iterator[Panel]:
    if session.seconds:
        quality = _steps(
            course.seconds_s, [round(s.quality, 2) for s in session.seconds], course.end_s, _BLUE
        )
        yield "Quality, 1 to 5", [quality], {"range": [0.9, 5.1], "tickvals": [1, 3, 5]}
    if session.segments:
        heights = _steps(course.segments_s, [s.height for s in session.segments], course.end_s, _GREEN)
        yield "Picture height, pixels", [heights], {}
    if course.buffer:
        times, ahead = zip(*((round(at, 2), round(s, 2)) for at, s in course.buffer), strict=True)
        yield (
            "Buffer, s",
            [{"x": times, "y": ahead, "mode": "lines", "fill": "tozeroy", "line": {"color": _SKY}}],
            {},
        )
    if course.downloads:
        yield "Segment downloads, kbit/s", [_downloads(course)], {}
    elif session.rates:
        kbps = [round(rate.media_bytes / 125) for rate in session.rates]
        bars = {"type": "bar", "x": [rate.time_s + 0.5 for rate in session.rates], "y": kbps}
        yield "Media received, kbit/s", [bars | {"marker": {"color": _AMBER}}], {}
    pings = [
        p
        for p in session.pings
        if not p.idle and (p.method, p.address) == (session.ping_method, session.ping_address)
    ]
    if pings:
        replies, lost = (
            [p for p in pings if p.rtt_ms is not None],
            [p.time_s for p in pings if p.outcome == "lost"],
        )
        dots = {
            "x": [p.time_s for p in replies],
            "y": [p.rtt_ms for p in replies],
            "marker": {"size": 4, "color": _PINK},
        }
        crosses = {"x": lost, "y": [0] * len(lost), "marker": {"symbol": "x-thin-open", "color": _RED}}
        crosses |= {"hovertemplate": "lost", "cliponaxis": False}
        yield (
            "Round trip, ms; crosses are lost pings",
            [each | {"mode": "markers"} for each in (dots, crosses)],
            {},
        )
    if forecasts := session.forecasts:
        colours = [_RED if each.warned else _SKY for each in forecasts]
        bars = {"type": "bar", "x": [f.time_s for f in forecasts], "y": [100 * f.chance for f in forecasts]}
        yield "Forecast of trouble in 10 s, %", [bars | {"marker": {"color": colours}}], {"range": [0, 100]}


def _steps(times_s: Sequence[float], values: Sequence[float], end_s: float, colour: str) -> Figure:
    x = [round(time_s, 2) for time_s in (*times_s, end_s)]
    return {"x": x, "y": [*values, values[-1]], "mode": "lines", "line": {"shape": "hv", "color": colour}}


def _downloads(course: Course) -> Figure:
    """A bar's area is its download's size."""
    spans_s = [max(each.end_s - each.start_s, 0.001) for each in course.downloads]
    return {
        "type": "bar",
        "x": [each.start_s for each in course.downloads],
        "y": [
            round(each.bytes / 125 / span_s) for each, span_s in zip(course.downloads, spans_s, strict=True)
        ],
        "width": spans_s,
        "offset": 0,
        "hovertext": [f"{each.bytes / 1000:,.0f} kB" for each in course.downloads],
        "marker": {"color": f"{_AMBER}80", "line": {"color": _AMBER, "width": 1}},
    }


def _shade(start_s: float, end_s: float, colour: str) -> Figure:
    box = {"type": "rect", "x0": start_s, "x1": end_s, "y0": 0, "y1": 1, "yref": "paper", "layer": "below"}
    return box | {"fillcolor": colour, "opacity": 0.16, "line": {"width": 0}}
