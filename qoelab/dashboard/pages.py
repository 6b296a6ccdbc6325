"""The pages."""

import contextlib
from dataclasses import asdict
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from collector.derive.course import course_of
from qoelab.dashboard import charts
from qoelab.dashboard.backing import Backed
from qoelab.dashboard.filters import Filters, Form, Paged
from qoelab.dashboard.rendering import render
from qoelab.dashboard.session_chart import session_chart
from qoelab.extras import is_installed
from scoring.cause import cause_if_poor
from scoring.label import explain_session
from storage.errors import RecordError, RequestError, StoreAddressError
from storage.fleet.alerts import open_alerts
from storage.fleet.heartbeats import probe_states
from storage.query.pages import page, worst_recent
from storage.query.summary import summarise, trends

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


class Question(Form):
    mos: float | None = None
    throughput_kbps: float | None = None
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
    selection = asked.recent(store)
    whole, *groups = trends(store, selection, [asked.by])
    groups.sort(key=lambda group: group.summary.mos.value or 0)
    return render(
        request,
        "overview",
        asked=asked,
        selection=selection,
        whole=whole.summary,
        groups=[group.summary for group in groups],
        most_rows=MOST_ROWS,
        chart=charts.trend_chart(whole, groups, asked.zone),
        alerts=alerts,
        silent=[probe for probe in probes if probe.state != "alive"],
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
def session(request: Request, backing: Backed, session_id: str) -> HTMLResponse:
    store, recording = backing.store(), None
    found = store.session(session_id)
    with contextlib.suppress(StoreAddressError, RecordError):
        recording = store.recording(found.id)
    losses = explain_session(found, backing.model)
    return render(
        request,
        "session",
        session=found,
        cause=cause_if_poor(found),
        losses=losses and asdict(losses),
        recorded=recording is not None,
        chart=session_chart(found, course_of(found, recording)),
    )


@router.get("/compare")
def compare(request: Request, backing: Backed, asked: Annotated[Comparison, Query()]) -> HTMLResponse:
    store = backing.store()
    selection = asked.recent(store)
    groups = summarise(store, selection, [asked.by], asked.zone)
    return render(
        request,
        "compare",
        asked=asked,
        selection=selection,
        groups=groups,
        most_rows=MOST_ROWS,
        tags=sorted({name for each in store.latest(200, selection) for name in each.tags}),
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
    if asked.model_dump(exclude_none=True):
        try:
            answer = answers.translate(**asked.model_dump(), lab=lab)
        except RequestError as error:
            mistake = str(error)
    choices = {"profile": list(lab.profiles)} | {
        name: sorted(set(lab.table[name])) for name in ("player", "content")
    }
    chart = charts.frontier_chart(answer) if answer and answer.get("frontier") else None
    values = {"asked": asked, "answer": answer, "mistake": mistake, "choices": choices, "chart": chart}
    return render(request, "translate", 400 if mistake else 200, **values)
