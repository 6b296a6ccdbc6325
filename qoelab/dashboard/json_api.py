"""Defines the routes under /api. Their docstrings appear in /openapi.json."""

from dataclasses import fields
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, create_model

from qoelab.api.incidents import incident_json
from qoelab.api.monitoring import recent_selection
from qoelab.dashboard.queries import FilterQuery, PageQuery, SummaryQuery
from qoelab.dashboard.state import State
from scoring.label import p1203_input
from storage.errors import StoreAddressError
from storage.fleet.alerts import open_alerts
from storage.fleet.heartbeats import probe_states
from storage.fleet.records import Alert, Heartbeat
from storage.query.incidents.listing import Incident, find_incidents
from storage.query.pages import read_page
from storage.query.summary import Summary, summarise
from storage.schema import LIST_TABLES
from storage.session import Session

router = APIRouter(prefix="/api")

# A listing has every field of a session except its lists of segments, stalls, pings and so on.
# To pydantic, `...` marks a field as required.
_LISTED_FIELDS: dict[str, Any] = {
    field.name: (field.type, ...) for field in fields(Session) if field.name not in LIST_TABLES
}
_ListedSession = create_model("ListedSession", **_LISTED_FIELDS)
_SessionPage = create_model(
    "Page",
    sessions=(list[_ListedSession], ...),  # type: ignore[valid-type]
    next=(str | None, ...),
)
_INCIDENT_FIELDS: dict[str, Any] = {
    field.name: (field.type, ...) for field in fields(Incident) if field.name != "selection"
}
_Incident = create_model("Incident", **_INCIDENT_FIELDS, filters=(dict[str, Any], ...))


class ProbeStatus(BaseModel):
    """Holds a probe's last heartbeat, the seconds since, and whether it is alive, silent or stopped."""

    heartbeat: Heartbeat
    state: str
    silent_s: float


@router.get("/sessions", response_model=_SessionPage)
def sessions(state: State, query: Annotated[PageQuery, Query()]) -> dict[str, object]:
    """Returns one page of sessions, the newest first, without their lists."""
    listed, next_cursor = read_page(state.store(), query.selection(state), query.limit, query.cursor)
    return {"sessions": [vars(session) for session in listed], "next": next_cursor}


@router.get("/sessions/{session_id}")
def session(state: State, session_id: str) -> Session:
    """Returns a whole session. The first characters of its id will do."""
    return state.store().session(session_id)


@router.get("/sessions/{session_id}/har")
def har(state: State, session_id: str) -> JSONResponse:
    """Returns a session's HAR, as a file."""
    store = state.store()
    recording = store.recording(store.session(session_id).id)
    return _download(recording.har, f"{session_id}.har")


@router.get("/sessions/{session_id}/p1203")
def p1203(state: State, session_id: str) -> JSONResponse:
    """Returns the input that gave the MOS, as a file in the reference implementation's format."""
    stored = state.store().session(session_id)
    if stored.mos is None:
        raise StoreAddressError("this session has no P.1203 input, as it has no score")
    return _download(p1203_input(stored), f"{session_id}.json")


@router.get("/summary")
def summary(state: State, query: Annotated[SummaryQuery, Query()]) -> list[Summary]:
    """Returns the aggregates of each group of sessions, with their 95% intervals."""
    return summarise(state.store(), query.selection(state), query.by or ["target"])


@router.get("/incidents", response_model=list[_Incident])  # type: ignore[valid-type]
def incidents(state: State, query: Annotated[FilterQuery, Query()]) -> list[dict[str, Any]]:
    """Returns what went wrong, the ongoing first. Without `since`, the period is the store's last week."""
    store = state.store()
    recent = recent_selection(store, query.selection(state), all_time=query.is_all_time)
    return [incident_json(incident) for incident in find_incidents(store, recent.selection)]


@router.get("/alerts")
def alerts(state: State) -> list[Alert]:
    """Returns the open alerts."""
    return open_alerts(state.store())


@router.get("/probes")
def probes(state: State) -> list[ProbeStatus]:
    """Returns the state of each probe that has sent a heartbeat."""
    return [
        ProbeStatus(heartbeat=probe.heartbeat, state=probe.state, silent_s=probe.silent_s)
        for probe in probe_states(state.store())
    ]


def _download(document: object, file_name: str) -> JSONResponse:
    disposition = f"attachment; filename*=UTF-8''{quote(file_name)}"
    return JSONResponse(document, headers={"Content-Disposition": disposition})
