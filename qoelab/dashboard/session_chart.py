"""Builds the Plotly figure of one session: several panels, one above the other, on one time axis."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from collector.derive.time_series import SessionTimeSeries
from qoelab.dashboard.charts import COLOURS, GREY, PlotlyJson
from storage.session import Session

_BLUE, _RED, _GREEN, _PINK, _AMBER, _SKY = COLOURS
_STALL_COLOUR = "#e02020"
_PANEL_HEIGHT_PX = 112
_TIME_AXIS_HEIGHT_PX = 70
# The share of a panel's height that is left free for its title.
_TITLE_SHARE = 0.27
_BYTES_PER_KBIT = 125
_MIN_DOWNLOAD_S = 0.001


@dataclass(frozen=True)
class _Panel:
    """Holds one panel's title and traces, and any settings of its own for its vertical axis."""

    title: str
    traces: list[PlotlyJson]
    axis: PlotlyJson = field(default_factory=dict)


def session_chart(session: Session, series: SessionTimeSeries) -> PlotlyJson | None:
    """Returns the figure, with a panel for each thing that is known, or None if nothing is."""
    possible_panels = (
        _quality_panel(session, series),
        _picture_panel(session, series),
        _buffer_panel(series),
        _with_errors(_downloads_panel(series) or _received_panel(session), session),
        _ping_panel(session),
        _forecast_panel(session),
    )
    panels = [panel for panel in possible_panels if panel]
    if not panels:
        return None
    layout = _layout(session, series, len(panels))
    traces = []
    for index, panel in enumerate(panels):
        axis_number = index + 2  # Plotly's numbered axes start at y2.
        top = 1 - (index + _TITLE_SHARE) / len(panels)
        bottom = 1 - (index + 1) / len(panels)
        layout[f"yaxis{axis_number}"] = {
            "domain": [bottom, top],
            "rangemode": "tozero",
            "nticks": 4,
            **panel.axis,
        }
        layout["annotations"].append(_title(panel.title, top))
        traces += [trace | {"yaxis": f"y{axis_number}", "name": ""} for trace in panel.traces]
    return {"data": traces, "layout": layout}


def _layout(session: Session, series: SessionTimeSeries, panel_count: int) -> PlotlyJson:
    """Returns the time axis under the last panel, and shaded bands for the stalls and the start-up."""
    time_axis: PlotlyJson = {
        "title": {"text": "seconds since the page was opened"},
        "anchor": f"y{panel_count + 1}",
    }
    shades = [
        _shade(stall.time_s, stall.time_s + stall.duration_s, _STALL_COLOUR) for stall in session.stalls
    ]
    if session.played_s and session.startup_delay_s and series.segments_s:
        first_frame_s = series.segments_s[0]
        shades.append(_shade(first_frame_s - session.startup_delay_s, first_frame_s, GREY))
        time_axis["range"] = [0, series.end_s]
    return {
        "height": _TIME_AXIS_HEIGHT_PX + _PANEL_HEIGHT_PX * panel_count,
        "hovermode": "x",
        "xaxis": time_axis,
        "shapes": shades,
        "annotations": [],
    }


def _quality_panel(session: Session, series: SessionTimeSeries) -> _Panel | None:
    if not session.seconds:
        return None
    qualities = [round(second.quality, 2) for second in session.seconds]
    line = _step_line(series.seconds_s, qualities, series.end_s, _BLUE)
    axis = {"range": [0.9, 5.1], "tickvals": [1, 3, 5]}
    extended = [second.extended_quality for second in session.seconds if second.extended_quality is not None]
    if len(extended) < len(qualities):
        return _Panel("Quality, 1 to 5", [line], axis)
    dotted = _step_line(series.seconds_s, [round(value, 2) for value in extended], series.end_s, _BLUE)
    dotted["line"]["dash"] = "dot"
    return _Panel("Quality; dotted is the extended score", [line, dotted], axis)


def _picture_panel(session: Session, series: SessionTimeSeries) -> _Panel | None:
    if not session.segments:
        return None
    heights = [segment.height for segment in session.segments]
    return _Panel("Picture height, pixels", [_step_line(series.segments_s, heights, series.end_s, _GREEN)])


def _buffer_panel(series: SessionTimeSeries) -> _Panel | None:
    if not series.buffer:
        return None
    area = {
        "x": [round(time_s, 2) for time_s, _ in series.buffer],
        "y": [round(buffered_s, 2) for _, buffered_s in series.buffer],
        "mode": "lines",
        "fill": "tozeroy",
        "line": {"color": _SKY},
    }
    return _Panel("Buffer, s", [area])


def _downloads_panel(series: SessionTimeSeries) -> _Panel | None:
    """Draws each download as a bar as wide as it lasted and as high as its rate, so its area is its size."""
    downloads = series.downloads
    if not downloads:
        return None
    durations_s = [max(download.end_s - download.start_s, _MIN_DOWNLOAD_S) for download in downloads]
    bars = {
        "type": "bar",
        "x": [download.start_s for download in downloads],
        "y": [
            round(download.bytes / _BYTES_PER_KBIT / duration_s)
            for download, duration_s in zip(downloads, durations_s, strict=True)
        ],
        "width": durations_s,
        "offset": 0,
        "hovertext": [f"{download.bytes / 1000:,.0f} kB" for download in downloads],
        "marker": {"color": f"{_AMBER}80", "line": {"color": _AMBER, "width": 1}},
    }
    return _Panel("Segment downloads, kbit/s", [bars])


def _received_panel(session: Session) -> _Panel | None:
    """Draws a bar for each second. It is used when the individual downloads are unknown."""
    if not session.rates:
        return None
    bars = {
        "type": "bar",
        "x": [rate.time_s + 0.5 for rate in session.rates],
        "y": [round(rate.media_bytes / _BYTES_PER_KBIT) for rate in session.rates],
        "marker": {"color": _AMBER},
    }
    return _Panel("Media received, kbit/s", [bars])


def _with_errors(panel: _Panel | None, session: Session) -> _Panel | None:
    """Adds a cross at the foot of the panel for each error."""
    if panel is None or not session.errors:
        return panel
    crosses = {
        "x": [error.time_s for error in session.errors],
        "y": [0] * len(session.errors),
        "mode": "markers",
        "marker": {"symbol": "x", "size": 9, "color": _STALL_COLOUR},
        "hovertext": [f"{error.kind} error" for error in session.errors],
        "hoverinfo": "text",
        "cliponaxis": False,
    }
    return _Panel(f"{panel.title}, and errors", [*panel.traces, crosses])


def _ping_panel(session: Session) -> _Panel | None:
    """Draws the pings during playback that the session's round trip was taken from."""
    pings = [
        ping
        for ping in session.pings
        if not ping.idle and ping.method == session.ping_method and ping.address == session.ping_address
    ]
    if not pings:
        return None
    answered = [ping for ping in pings if ping.rtt_ms is not None]
    lost = [ping for ping in pings if ping.outcome == "lost"]
    dots = {
        "x": [ping.time_s for ping in answered],
        "y": [ping.rtt_ms for ping in answered],
        "mode": "markers",
        "marker": {"size": 4, "color": _PINK},
    }
    crosses = {
        "x": [ping.time_s for ping in lost],
        "y": [0] * len(lost),
        "mode": "markers",
        "marker": {"symbol": "x-thin-open", "color": _RED},
        "hovertemplate": "lost",
        "cliponaxis": False,
    }
    return _Panel("Round trip, ms; crosses are lost pings", [dots, crosses])


def _forecast_panel(session: Session) -> _Panel | None:
    forecasts = session.forecasts
    if not forecasts:
        return None
    bars = {
        "type": "bar",
        "x": [forecast.time_s for forecast in forecasts],
        "y": [100 * forecast.chance for forecast in forecasts],
        "marker": {"color": [_RED if forecast.warned else _SKY for forecast in forecasts]},
    }
    return _Panel("Forecast of trouble in 10 s, %", [bars], {"range": [0, 100]})


def _step_line(times_s: Sequence[float], values: Sequence[float], end_s: float, colour: str) -> PlotlyJson:
    """Returns a line that holds each value until the next time, and the last one until `end_s`."""
    return {
        "x": [round(time_s, 2) for time_s in (*times_s, end_s)],
        "y": [*values, values[-1]],
        "mode": "lines",
        "line": {"shape": "hv", "color": colour},
    }


def _title(text: str, y: float) -> PlotlyJson:
    return {
        "text": text,
        "x": 0,
        "y": y,
        "xref": "paper",
        "yref": "paper",
        "xanchor": "left",
        "yanchor": "bottom",
        "showarrow": False,
    }


def _shade(start_s: float, end_s: float, colour: str) -> PlotlyJson:
    """Returns a pale band behind all panels."""
    return {
        "type": "rect",
        "x0": start_s,
        "x1": end_s,
        "y0": 0,
        "y1": 1,
        "yref": "paper",
        "layer": "below",
        "fillcolor": colour,
        "opacity": 0.16,
        "line": {"width": 0},
    }
