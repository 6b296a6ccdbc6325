"""The pages."""

import contextlib
import re
from dataclasses import asdict
from datetime import UTC, datetime
from math import inf
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import BeforeValidator

from collector.derive.course import course_of
from qoelab.dashboard import charts
from qoelab.dashboard.backing import Backed
from qoelab.dashboard.filters import Filters, Form, Paged
from qoelab.dashboard.rendering import render
from qoelab.dashboard.session_chart import session_chart
from qoelab.extras import is_installed
from qoelab.views.literature.predictions import published
from scoring.cause import cause_if_poor
from scoring.label import explain_session
from storage.errors import InputError, RecordError, StoreAddressError
from storage.fleet.alerts import open_alerts
from storage.fleet.heartbeats import probe_states
from storage.query.pages import page, worst_recent
from storage.query.selection import Selection
from storage.query.summary import Summary, Trend, summarise, trends

MOST_ROWS = 100
_WORST, _AMONG = 9, 1000

router = APIRouter(include_in_schema=False)


class Overview(Filters):
    by: Literal["target", "probe"] = "target"


class Comparison(Filters):
    by: str = "probe"
    figure: Literal[
        "mos", "failure_pct", "startup_delay_s", "stall_count", "stalled_pct", "video_bitrate_kbps"
    ] = "mos"


def _without_grouping(text: object) -> object:
    """As the pages print it."""
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text) if isinstance(text, str) else text


class Question(Form):
    mos: float | None = None
    throughput_kbps: Annotated[float | None, BeforeValidator(_without_grouping)] = None
    rtt_ms: float | None = None
    loss_pct: float | None = None
    profile: str | None = None
    device: str | None = None
    player: str | None = None
    content: str | None = None


@router.get("/")
def overview(request: Request, backing: Backed, asked: Annotated[Overview, Query()]) -> HTMLResponse:
    store = backing.store()
    alerts, probes = open_alerts(store), probe_states(store)
    if not (store.latest(1) or probes):
        return render(request, "empty", store=backing.name)
    selection, newest = asked.recent(store)
    whole, *groups = trends(store, selection, [asked.by])
    groups.sort(key=Trend.standing)
    return render(
        request,
        "overview",
        asked=asked,
        selection=selection,
        whole=whole.summary,
        groups=[group.summary for group in groups],
        most_rows=MOST_ROWS,
        chart=charts.trend_chart(whole, groups, asked.zone),
        age_s=_age_s(asked, newest),
        alerts=[each for each in alerts[::-1] if _is_about(selection, each.probe, each.target)],
        silent=[
            probe for probe in probes if probe.state != "alive" and _is_about(selection, probe.beat.probe)
        ],
        worst=[(each, cause_if_poor(each)) for each in worst_recent(store, selection, _WORST, _AMONG)],
    )


@router.get("/sessions")
def sessions(request: Request, backing: Backed, asked: Annotated[Paged, Query()]) -> HTMLResponse:
    store = backing.store()
    selection = asked.selection(store)
    found, cursor = page(store, selection, min(asked.limit, MOST_ROWS), asked.cursor, ["pings"])
    rows = [(each, cause_if_poor(each)) for each in found]
    return render(request, "sessions", asked=asked, selection=selection, rows=rows, cursor=cursor)


@router.get("/sessions/{session_id}")
def session(
    request: Request, backing: Backed, session_id: str, asked: Annotated[Filters, Query()]
) -> HTMLResponse:
    """The filters only travel on, to the other pages."""
    store, recording = backing.store(), None
    found = store.session(session_id)
    with contextlib.suppress(StoreAddressError, RecordError):
        recording = store.recording(found.id)
    losses = explain_session(found, backing.model)
    return render(
        request,
        "session",
        asked=asked,
        session=found,
        cause=cause_if_poor(found),
        losses=losses and asdict(losses),
        recorded=recording is not None,
        chart=session_chart(found, course_of(found, recording)),
    )


@router.get("/compare")
def compare(request: Request, backing: Backed, asked: Annotated[Comparison, Query()]) -> HTMLResponse:
    store = backing.store()
    selection, newest = asked.recent(store)
    groups = _in_order(summarise(store, selection, [asked.by], asked.zone), asked.figure)
    return render(
        request,
        "compare",
        asked=asked,
        selection=selection,
        groups=groups,
        most_rows=MOST_ROWS,
        tags=sorted({name for each in store.latest(200, selection) for name in each.tags}),
        age_s=_age_s(asked, newest),
        figures=charts.FIGURES,
        chart=charts.comparison_chart(groups[:MOST_ROWS], asked.figure),
    )


@router.get("/translate")
def translate(request: Request, backing: Backed, asked: Annotated[Question, Query()]) -> HTMLResponse:
    if not is_installed("modeling"):
        raise StoreAddressError(
            "this needs the modeling extra. In qoelab's folder: pip install '.[modeling]'"
        )
    from qoelab import answers

    lab, answer, mistake = backing.lab(), None, None
    if asked.mos is not None or asked.throughput_kbps is not None:
        try:
            answer = answers.translate(**asked.model_dump(), lab=lab)
        except InputError as error:
            mistake = str(error)
    choices = {"profile": list(lab.profiles)} | {
        name: sorted(set(lab.table[name])) for name in ("player", "content")
    }
    chart = charts.frontier_chart(answer) if answer and answer.get("frontier") else None
    values = {"asked": asked, "answer": answer, "mistake": mistake, "choices": choices, "chart": chart}
    values["published"] = answer and published(answer)
    return render(request, "translate", 400 if mistake else 200, **values)


def _age_s(asked: Filters, newest: datetime | None) -> float:
    """Of the newest session, unless the past was asked for."""
    return (datetime.now(UTC) - newest).total_seconds() if newest and not asked.until else 0


def _is_about(selection: Selection, probe: str, target: str = "") -> bool:
    return probe in (selection.probes or [probe]) and (
        not target or target in (selection.targets or [target])
    )


def _in_order(groups: list[Summary], figure: str) -> list[Summary]:
    """Hours as they come, the newest days first, and else the worst. No figure at all is the worst."""
    if groups and (times := {"hour", "day"} & set(groups[0].group)):
        return groups[::-1] if "day" in times else groups
    sign = 1 if figure in ("mos", "video_bitrate_kbps") else -1
    return sorted(
        groups, key=lambda group: -inf if (value := getattr(group, figure).value) is None else sign * value
    )
