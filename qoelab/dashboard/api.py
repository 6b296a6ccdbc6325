"""The JSON API."""

from dataclasses import fields
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, create_model

from qoelab.dashboard.backing import Backed
from qoelab.dashboard.filters import Filters, Paged
from scoring.label import p1203_input
from storage.errors import StoreAddressError
from storage.fleet.alerts import open_alerts
from storage.fleet.heartbeats import probe_states
from storage.fleet.records import Alert, Heartbeat
from storage.query.pages import page
from storage.query.summary import Summary, summarise
from storage.schema import LISTS
from storage.session import Session

router = APIRouter(prefix="/api")

_SCALARS: dict[str, Any] = {each.name: (each.type, ...) for each in fields(Session) if each.name not in LISTS}
_Listed = create_model("ListedSession", **_SCALARS)
_Page = create_model("Page", sessions=(list[_Listed], ...), next=(str | None, ...))  # type: ignore[valid-type]


class Grouped(Filters):
    by: list[str] = Field(
        ["target"], max_length=3, description="target, probe, media_host, hour, day or tag:NAME."
    )


class Probe(BaseModel):
    heartbeat: Heartbeat
    state: str
    silent_s: float


@router.get("/sessions", response_model=_Page)
def sessions(backing: Backed, asked: Annotated[Paged, Query()]) -> dict[str, Any]:
    """The newest first, without their lists."""
    store = backing.store()
    found, cursor = page(store, asked.selection(store), asked.limit, asked.cursor)
    return {"sessions": list(map(vars, found)), "next": cursor}


@router.get("/sessions/{session_id}")
def session(backing: Backed, session_id: str) -> Session:
    """The first characters of an id will do."""
    return backing.store().session(session_id)


@router.get("/sessions/{session_id}/har")
def har(backing: Backed, session_id: str) -> JSONResponse:
    store = backing.store()
    return _file(store.recording(store.session(session_id).id).har, f"{session_id}.har")


@router.get("/sessions/{session_id}/p1203")
def p1203(backing: Backed, session_id: str) -> JSONResponse:
    """The input that gave the MOS, in the reference implementation's format."""
    found = backing.store().session(session_id)
    if found.mos is None:
        raise StoreAddressError("this session has no P.1203 input, as it has no score")
    return _file(p1203_input(found), f"{session_id}.json")


@router.get("/summary")
def summary(backing: Backed, asked: Annotated[Grouped, Query()]) -> list[Summary]:
    """Each figure has its 95% interval."""
    store = backing.store()
    return summarise(store, asked.selection(store), asked.by or ["target"], asked.zone)


@router.get("/alerts")
def alerts(backing: Backed) -> list[Alert]:
    """The open ones."""
    return open_alerts(backing.store())


@router.get("/probes")
def probes(backing: Backed) -> list[Probe]:
    states = probe_states(backing.store())
    return [Probe(heartbeat=each.beat, state=each.state, silent_s=each.silent_s) for each in states]


def _file(document: object, name: str) -> JSONResponse:
    return JSONResponse(
        document, headers={"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    )
