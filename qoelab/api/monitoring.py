"""Gathers what the dashboard shows of a store: its recent state, comparisons, and single sessions."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from collector.derive.time_series import SessionTimeSeries, time_series_of
from scoring.causes.cause import Cause
from scoring.causes.diagnosis import stored_cause
from scoring.label import explain_session
from scoring.p1203 import Losses, Model
from storage.errors import RecordError, StoreAddressError
from storage.fleet.alerts import open_alerts
from storage.fleet.heartbeats import ProbeState, probe_states
from storage.fleet.records import Alert
from storage.query.comparison import compare
from storage.query.incidents.listing import Incident, find_incidents
from storage.query.pages import read_page, worst_sessions
from storage.query.selection import Selection
from storage.query.summary import Summary, Trend, rank, trends
from storage.session import SAMPLE, Session
from storage.store import Store

# How far ahead of ours a probe's clock may be before its sessions count as lying in the future.
CLOCK_TOLERANCE = timedelta(minutes=5)
_DEFAULT_SPAN = timedelta(days=7)
_WORST_SESSIONS = 9
_SESSIONS_SEARCHED_FOR_TAGS = 200


class RecentSelection(NamedTuple):
    """Holds a selection with its time range filled in, and the start of the store's newest session."""

    selection: Selection
    newest: datetime | None


class DiagnosedSession(NamedTuple):
    """Holds a session and, if it was poor or failed, the likely cause."""

    session: Session
    cause: Cause | None


@dataclass(frozen=True)
class StoreOverview:
    """Holds the state of the selected targets and probes.

    Attributes:
        incidents: What went wrong, the ongoing first.
        overall: The trend of all the selected sessions.
        groups: The trend of each target or probe, the worst first.
        alerts: The open alerts, the newest first.
        silent_probes: The probes whose heartbeats have stopped.
        worst: The worst of the selected sessions.
    """

    incidents: list[Incident]
    overall: Trend
    groups: list[Trend]
    alerts: list[Alert]
    silent_probes: list[ProbeState]
    worst: list[DiagnosedSession]


@dataclass(frozen=True)
class SessionDetails:
    """Holds a session with all that explains it.

    Attributes:
        cause: Why it was poor or failed, if it was.
        losses: The MOS lost to each impairment, if the model that scored it is available.
        time_series: The session's values over time, for its chart.
    """

    session: Session
    cause: Cause | None
    losses: Losses | None
    time_series: SessionTimeSeries
    has_recording: bool


def is_empty(store: Store) -> bool:
    """Returns whether the store has neither a session nor a probe's heartbeat."""
    return not (store.latest(1) or probe_states(store))


def recent_selection(store: Store, selection: Selection, *, all_time: bool) -> RecentSelection:
    """Limits a selection that has no start to the week before the store's newest session.

    The other filters do not move that week. A session that a wrong clock dated in the future is left out.
    With `all_time`, neither limit applies.
    """
    if not all_time and selection.until is None:
        selection = replace(selection, until=datetime.now(UTC) + CLOCK_TOLERANCE)
    # The sample has its own dates, so when it is asked for, the week ends at its newest selected session.
    if SAMPLE in (*selection.probes, selection.origin):
        candidates = selection
    else:
        candidates = Selection(until=selection.until, without_sample=selection.without_sample)
    latest = store.latest(1, candidates)
    newest = latest[0].started_at if latest else None
    if newest and not all_time and selection.since is None:
        selection = replace(selection, since=newest - _DEFAULT_SPAN)
    return RecentSelection(selection, newest)


def store_overview(store: Store, selection: Selection, by: str) -> StoreOverview:
    """Returns the overview of the selected sessions, grouped `by` target or probe."""
    with ThreadPoolExecutor(1) as pool:
        incidents = pool.submit(find_incidents, store, selection)
        overall, *groups = trends(store, selection, [by])
    alerts = [alert for alert in open_alerts(store) if _is_selected(selection, alert.probe, alert.target)]
    probes = [probe for probe in probe_states(store) if _is_selected(selection, probe.heartbeat.probe)]
    worst = [store.session(session.id) for session in worst_sessions(store, selection, _WORST_SESSIONS)]
    return StoreOverview(
        incidents=incidents.result(),
        overall=overall,
        groups=sorted(groups, key=lambda group: rank(group.summary)),
        alerts=alerts[::-1],
        silent_probes=[probe for probe in probes if probe.state != "alive"],
        worst=_diagnosed(worst),
    )


def diagnosed_page(
    store: Store, selection: Selection, limit: int, cursor: str | None
) -> tuple[list[DiagnosedSession], str | None]:
    """Returns one page of the selected sessions, the newest first, and the cursor of the next page."""
    sessions, next_cursor = read_page(store, selection, limit, cursor)
    return _diagnosed(sessions), next_cursor


def session_details(store: Store, id_prefix: str, model: Model) -> SessionDetails:
    """Returns the details of one session. Its recording may be missing or damaged."""
    session = store.session(id_prefix)
    recording = None
    with contextlib.suppress(StoreAddressError, RecordError):
        recording = store.recording(session.id)
    return SessionDetails(
        session=session,
        cause=stored_cause(session),
        losses=explain_session(session, model),
        time_series=time_series_of(session, recording),
        has_recording=recording is not None,
    )


def compare_groups(store: Store, selection: Selection, by: str, metric: str) -> list[Summary]:
    """Returns each group's summary: hours in their order, days newest first, and others worst first.

    `metric` is the field of a summary that says which is worse.
    """
    return [comparison.summary for comparison in compare(store, selection, by, metric)]


def recent_tag_names(store: Store, selection: Selection) -> list[str]:
    """Returns the sorted names of the tags on the newest selected sessions."""
    sessions = store.latest(_SESSIONS_SEARCHED_FOR_TAGS, selection)
    return sorted({name for session in sessions for name in session.tags})


def _diagnosed(sessions: list[Session]) -> list[DiagnosedSession]:
    return [DiagnosedSession(session, stored_cause(session)) for session in sessions]


def _is_selected(selection: Selection, probe: str, target: str = "") -> bool:
    """Returns whether the filters allow this probe and target. An empty `target` is always allowed."""
    if selection.probes and probe not in selection.probes:
        return False
    return not target or not selection.targets or target in selection.targets
