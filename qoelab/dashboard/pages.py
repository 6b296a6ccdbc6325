"""Defines the routes of the dashboard's pages. Each parses its query, calls the API and fills a template."""

from dataclasses import asdict
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

import qoelab
from qoelab.api import monitoring
from qoelab.dashboard import charts
from qoelab.dashboard.queries import (
    TRANSLATE_LABELS,
    ComparisonQuery,
    FilterQuery,
    OverviewQuery,
    PageQuery,
    TranslateQuery,
    with_labels,
)
from qoelab.dashboard.rendering import render
from qoelab.dashboard.session_chart import session_chart
from qoelab.dashboard.state import State
from qoelab.extras import require
from qoelab.wording.literature import literature_section
from storage.errors import InputError

_MAX_ROWS = 100

router = APIRouter(include_in_schema=False)


@router.get("/")
def overview(request: Request, state: State, query: Annotated[OverviewQuery, Query()]) -> HTMLResponse:
    """Shows the open alerts, the MOS over time, and the worst sessions and groups."""
    store = state.store()
    if monitoring.is_empty(store):
        return render(request, "empty", store=state.store_name)
    selection, newest = query.recent(store)
    current = monitoring.store_overview(store, selection, query.by)
    return render(
        request,
        "overview",
        query=query,
        selection=selection,
        age_s=_age_s(query, newest),
        alerts=current.alerts,
        silent_probes=current.silent_probes,
        overall=current.overall.summary,
        groups=[group.summary for group in current.groups],
        worst=current.worst,
        chart=charts.trend_chart(current.overall, current.groups, query.zone),
        max_rows=_MAX_ROWS,
    )


@router.get("/sessions")
def sessions(request: Request, state: State, query: Annotated[PageQuery, Query()]) -> HTMLResponse:
    """Shows one page of sessions, the newest first."""
    store = state.store()
    selection = query.selection(store)
    rows, cursor = monitoring.diagnosed_page(store, selection, min(query.limit, _MAX_ROWS), query.cursor)
    return render(request, "sessions", query=query, selection=selection, rows=rows, cursor=cursor)


@router.get("/sessions/{session_id}")
def session(
    request: Request, state: State, session_id: str, query: Annotated[FilterQuery, Query()]
) -> HTMLResponse:
    """Shows one session. The filters choose nothing here, and are only passed on in the page's links."""
    details = monitoring.session_details(state.store(), session_id, state.model)
    return render(
        request,
        "session",
        query=query,
        session=details.session,
        cause=details.cause,
        losses=asdict(details.losses) if details.losses else None,
        has_recording=details.has_recording,
        chart=session_chart(details.session, details.time_series),
    )


@router.get("/compare")
def compare(request: Request, state: State, query: Annotated[ComparisonQuery, Query()]) -> HTMLResponse:
    """Shows one metric for each group of sessions, and a table of all their metrics."""
    store = state.store()
    selection, newest = query.recent(store)
    groups = monitoring.compare_groups(store, selection, query.by, query.figure)
    return render(
        request,
        "compare",
        query=query,
        selection=selection,
        age_s=_age_s(query, newest),
        groups=groups,
        tags=monitoring.recent_tag_names(store, selection),
        metric_titles=charts.METRIC_TITLES,
        chart=charts.comparison_chart(groups[:_MAX_ROWS], query.figure),
        max_rows=_MAX_ROWS,
    )


@router.get("/translate")
def translate(request: Request, state: State, query: Annotated[TranslateQuery, Query()]) -> HTMLResponse:
    """Shows the form of `qoelab.translate` and, once it is filled in, the answer or the error."""
    require("modeling")
    lab = state.lab()
    answer = error_message = None
    if query.mos is not None or query.throughput_kbps is not None:
        try:
            answer = qoelab.translate(**query.model_dump(), lab=lab)
        except InputError as error:
            error_message = with_labels(str(error), TRANSLATE_LABELS)
    choices = {
        "profile": list(lab.profiles),
        "player": sorted(set(lab.table["player"])),
        "content": sorted(set(lab.table["content"])),
    }
    return render(
        request,
        "translate",
        HTTPStatus.BAD_REQUEST if error_message else HTTPStatus.OK,
        query=query,
        choices=choices,
        error_message=error_message,
        answer=answer,
        chart=charts.frontier_chart(answer) if answer and query.mos is not None else None,
        literature=literature_section(answer) if answer else None,
    )


def _age_s(query: FilterQuery, newest: datetime | None) -> float:
    """Returns the newest session's age, for the warning of old data. It is 0 if `until` was given."""
    if newest is None or query.until:
        return 0
    return (datetime.now(UTC) - newest).total_seconds()
