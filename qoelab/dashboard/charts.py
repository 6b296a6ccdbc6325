"""Builds the Plotly figures of many sessions, as plain JSON. static/charts.js gives them one look."""

import html
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from typing import Any

from modeling.translation.results import ReverseTranslation, ScoredLink
from qoelab.wording.links import UNITS, parameter_value
from qoelab.wording.values import number, plain, without_scheme
from storage.query.intervals import Estimate
from storage.query.summary import Summary, Trend, TrendPoint

# A figure or a part of one, in Plotly's own JSON schema.
PlotlyJson = dict[str, Any]

# Okabe and Ito's palette, whose colours colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#8a94a0"
METRIC_TITLES = {
    "mos": "MOS",
    "failure_pct": "failed, %",
    "startup_delay_s": "start-up, s",
    "stall_count": "stalls a session",
    "stalled_pct": "time stalled, %",
    "video_bitrate_kbps": "video, kbit/s",
}
_LINK_AXIS_TITLES = {
    "throughput_kbps": "throughput, kbit/s",
    "loss_pct": "loss, %",
    "rtt_ms": "round trip, ms",
}
_MIN_FAILED_SHARE_MARKED = 0.2
_MAX_GROUPS_WITH_BARS = 3
_COMPARISON_AXIS_HEIGHT_PX = 90
_COMPARISON_ROW_HEIGHT_PX = 28
_MAX_LABEL_LENGTH = 28
_MAX_HOVER_NAME_LENGTH = 200
_TREND_HOVER = "%{x}<br>%{text}<extra></extra>"


def trend_chart(overall: Trend, groups: Sequence[Trend], zone: tzinfo) -> PlotlyJson | None:
    """Returns a chart of the mean MOS over time for the first groups, or None if there are no points.

    Each line has bars of one standard deviation. With more than `_MAX_GROUPS_WITH_BARS` groups the bars
    would overlap, so only an added grey line for all sessions has bars.
    """
    times = [point.at for point in overall.points if point]
    if not times:
        return None
    drawn = [group for group in groups if any(group.points)][: len(COLOURS)]
    groups_have_bars = len(drawn) <= _MAX_GROUPS_WITH_BARS
    traces = []
    if not groups_have_bars:
        traces.append(_trend_line(overall, "all", GREY, zone, with_bars=True))
    labels = _labels([group.summary for group in drawn])
    for group, label, colour in zip(drawn, labels, COLOURS, strict=False):
        traces.append(_trend_line(group, label, colour, zone, with_bars=groups_have_bars))
        if crosses := _failure_crosses(group, label, colour, zone):
            traces.append(crosses)
    margin = max((times[-1] - times[0]) / 30, timedelta(minutes=2))
    time_range = [_local_time(times[0] - margin, zone), _local_time(times[-1] + margin, zone)]
    layout = {
        "height": 340,
        "showlegend": True,
        "xaxis": {"type": "date", "range": time_range},
        "yaxis": {"title": {"text": "MOS"}, "range": [0.85, 5]},  # Starts below 1 to fit the crosses.
    }
    return {"data": traces, "layout": layout}


def _trend_line(trend: Trend, label: str, colour: str, zone: tzinfo, *, with_bars: bool) -> PlotlyJson:
    points = trend.points  # None stands for a time without sessions, and leaves a gap in the line.
    return {
        "name": label,
        "legendgroup": label,
        "x": [_local_time(point.at, zone) if point else None for point in points],
        "y": [point.mos if point else None for point in points],
        "mode": "lines+markers",
        "line": {"color": colour, "width": 2},
        "marker": {"size": 5},
        "error_y": {
            "array": [point.deviation if point else None for point in points],
            "visible": with_bars,
            "color": f"{colour}40",  # The two digits are the opacity.
            "thickness": 7,
            "width": 0,
        },
        "text": [_point_text(trend, point) if point else None for point in points],
        "hovertemplate": _TREND_HOVER,
    }


def _failure_crosses(trend: Trend, label: str, colour: str, zone: tzinfo) -> PlotlyJson | None:
    """Returns crosses at a MOS of 1 for the times at which many sessions failed, if there are any."""
    points = [point for point in trend.points if point and _many_failed(point)]
    if not points:
        return None
    return {
        "name": label,
        "legendgroup": label,
        "x": [_local_time(point.at, zone) for point in points],
        "y": [1] * len(points),
        "mode": "markers",
        "marker": {"symbol": "x", "size": 9, "color": colour},
        "text": [_point_text(trend, point) for point in points],
        "hovertemplate": _TREND_HOVER,
        "showlegend": False,
    }


def _many_failed(point: TrendPoint) -> bool:
    return point.failed > 0 and point.failed >= _MIN_FAILED_SHARE_MARKED * (point.scored + point.failed)


def _point_text(trend: Trend, point: TrendPoint) -> str:
    mos = f"MOS {number(point.mos, 2)}, deviation {number(point.deviation, 2)}"
    return f"{_hover_name(trend.summary)}<br>{mos}<br>{point.scored:,} scored, {point.failed:,} failed"


def _local_time(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S}"


def comparison_chart(groups: Sequence[Summary], metric: str) -> PlotlyJson | None:
    """Returns a chart with a row for each group that has the metric, or None if none has it.

    A row has a dot for the value and a line for its interval. Without an interval, the dot is open.
    """
    drawn = [group for group in groups if getattr(group, metric).value is not None]
    if not drawn:
        return None
    estimates: list[Estimate] = [getattr(group, metric) for group in drawn]
    error_bars = [_error_bar(estimate) for estimate in estimates]
    rows = list(range(len(drawn)))
    trace = {
        "x": [estimate.value for estimate in estimates],
        "y": rows,
        "mode": "markers",
        "marker": {
            "size": 9,
            "color": COLOURS[0],
            "symbol": ["circle-open" if estimate.low is None else "circle" for estimate in estimates],
        },
        "error_x": {
            "arrayminus": [below for below, _ in error_bars],
            "array": [above for _, above in error_bars],
            "color": COLOURS[0],
        },
        "text": [
            f"{estimate.sessions:,} sessions<br>{_hover_name(group)}"
            for group, estimate in zip(drawn, estimates, strict=True)
        ],
        "hovertemplate": "%{x:,.2f}; %{text}<extra></extra>",
    }
    value_range: PlotlyJson = {"range": [1, 5]} if metric == "mos" else {"rangemode": "tozero"}
    layout = {
        "height": _COMPARISON_AXIS_HEIGHT_PX + _COMPARISON_ROW_HEIGHT_PX * max(len(drawn), 3),
        "xaxis": {"title": {"text": METRIC_TITLES[metric]}, "side": "top", **value_range},
        "yaxis": {
            "tickvals": rows,
            "ticktext": _labels(drawn),
            "range": [len(drawn) - 0.5, -0.5],  # It is reversed, so that the first group is at the top.
            "zeroline": False,
        },
    }
    return {"data": [trace], "layout": layout}


def _error_bar(estimate: Estimate) -> tuple[float, float]:
    """Returns how far the interval reaches below and above the value."""
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return 0, 0
    return estimate.value - estimate.low, estimate.high - estimate.value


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
        "height": 360,
        "showlegend": True,
        "colorway": COLOURS,
        "xaxis": {"title": {"text": _LINK_AXIS_TITLES[x_name]}, "rangemode": "tozero"},
        "yaxis": {"title": {"text": _LINK_AXIS_TITLES[y_name]}, "rangemode": "tozero"},
    }
    return {"data": traces, "layout": layout}


def _labels(groups: Sequence[Summary]) -> list[str]:
    """Returns a short and distinct label for each group. It is escaped, as Plotly interprets HTML tags."""
    labels = []
    uses: Counter[str] = Counter()
    half = _MAX_LABEL_LENGTH // 2
    for group in groups:
        label = without_scheme(_group_name(group))
        if len(label) > _MAX_LABEL_LENGTH:
            label = f"{label[:half]}…{label[-(half - 1) :]}"
        uses[label] += 1
        if uses[label] > 1:
            label += f" ({uses[label]})"
        labels.append(html.escape(label, quote=False))
    return labels


def _hover_name(group: Summary) -> str:
    return html.escape(_group_name(group)[:_MAX_HOVER_NAME_LENGTH], quote=False)


def _group_name(group: Summary) -> str:
    key = next(iter(group.group.values()), "all")
    return "(none)" if key is None else plain(str(key))
