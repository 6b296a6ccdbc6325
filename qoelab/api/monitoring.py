"""Gathers what the dashboard shows of a store's recent state."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from storage.errors import InputError
from storage.fleet.alerts import open_alerts
from storage.fleet.heartbeats import ProbeState, probe_states
from storage.fleet.records import Alert
from storage.query.incidents.listing import Incident, find_incidents
from storage.query.names import CauseCount, cause_counts
from storage.query.pages import count_up_to, worst_sessions
from storage.query.selection import Selection
from storage.query.summary import Trend, rank, trends
from storage.query.times import CLOCK_TOLERANCE
from storage.session import SAMPLE, Session
from storage.store import Store

DEFAULT_SPAN = timedelta(days=7)
# Sessions that are not shown are counted only this far, so that a large store need not be read through.
MAX_HIDDEN_COUNT = 1000
_WORST_SESSIONS = 6
_MIN_YEAR, _MAX_YEAR = 2, 9998


class RecentSelection(NamedTuple):
    """Holds a selection with its time range filled in, and the start of the store's newest session."""

    selection: Selection
    newest: datetime | None


class HiddenSessions(NamedTuple):
    """Counts the sessions that pass the filters, but lie outside the time range or belong to the sample."""

    older: int
    newer: int
    sample: int


@dataclass(frozen=True)
class StoreOverview:
    """Holds the state of the selected targets and probes.

    Attributes:
        incidents: What went wrong, the ongoing first.
        overall: The trend of all the selected sessions.
        groups: The trend of each group, the least good first.
        causes: Why sessions were not good, the commonest cause first.
        alerts: The open alerts, the newest first.
        silent_probes: The probes whose heartbeats have stopped.
        worst: The worst of the selected sessions, without their lists.
    """

    incidents: list[Incident]
    overall: Trend
    groups: list[Trend]
    causes: list[CauseCount]
    alerts: list[Alert]
    silent_probes: list[ProbeState]
    worst: list[Session]


def is_empty(store: Store) -> bool:
    """Returns whether the store has neither a session nor a probe's heartbeat."""
    return not (store.latest(1) or probe_states(store))


def check_years(selection: Selection) -> None:
    """Raises InputError for a time so early or late that showing it in another zone could overflow."""
    for moment in (selection.since, selection.until):
        if moment and not _MIN_YEAR <= moment.year <= _MAX_YEAR:
            raise InputError(f"a time must lie in the years {_MIN_YEAR} to {_MAX_YEAR}")


def recent_selection(store: Store, selection: Selection, *, all_time: bool) -> RecentSelection:
    """Limits a selection that has no start to the week before the store's newest session.

    The other filters do not move that week. A session that a wrong clock dated in the future is left out.
    With `all_time`, neither limit applies.
    """
    if not all_time and selection.until is None:
        selection = replace(selection, until=datetime.now(UTC) + CLOCK_TOLERANCE)
    candidates = Selection(until=selection.until, without_sample=selection.without_sample)
    # The sample has its own dates, so when it is asked for, the week ends at its newest session.
    if SAMPLE in (*selection.probes, selection.origin):
        candidates = replace(candidates, probes=selection.probes, origin=selection.origin)
    latest = store.latest(1, candidates)
    newest = latest[0].started_at if latest else None
    if newest and not all_time and selection.since is None:
        selection = replace(selection, since=newest - DEFAULT_SPAN)
    return RecentSelection(selection, newest)


def hidden_sessions(store: Store, selection: Selection) -> HiddenSessions:
    """Returns what the selection leaves out. Each count stops just above `MAX_HIDDEN_COUNT`."""

    def count(hidden: Selection) -> int:
        return count_up_to(store, hidden, MAX_HIDDEN_COUNT + 1)

    all_time = replace(selection, since=None, until=None)
    hides_sample = selection.without_sample and not selection.probes and selection.origin is None
    sample = replace(all_time, without_sample=False, probes=(SAMPLE,), origin=SAMPLE)
    return HiddenSessions(
        older=count(replace(all_time, until=selection.since)) if selection.since else 0,
        newer=count(replace(all_time, since=selection.until)) if selection.until else 0,
        sample=count(sample) if hides_sample else 0,
    )


def store_overview(store: Store, selection: Selection, by: str) -> StoreOverview:
    """Returns the overview of the selected sessions, with a trend for each group `by` that grouping."""
    with ThreadPoolExecutor(3) as pool:
        incidents = pool.submit(find_incidents, store, selection)
        causes = pool.submit(cause_counts, store, selection)
        worst = pool.submit(worst_sessions, store, selection, _WORST_SESSIONS)
        overall, *groups = trends(store, selection, [by])
    states = probe_states(store)
    alerts = [
        alert
        for alert in reversed(open_alerts(store))
        if not (alert.target and selection.targets and alert.target not in selection.targets)
    ]
    silent = [state for state in states if state.state != "alive"]
    names = {alert.probe for alert in alerts} | {state.heartbeat.probe for state in silent}
    selected = _selected_probes(store, selection, names, states)
    return StoreOverview(
        incidents=incidents.result(),
        overall=overall,
        groups=sorted(groups, key=lambda group: rank(group.summary)),
        causes=causes.result(),
        alerts=[alert for alert in alerts if alert.probe in selected],
        silent_probes=[state for state in silent if state.heartbeat.probe in selected],
        worst=worst.result(),
    )


def _selected_probes(
    store: Store, selection: Selection, probes: set[str], states: Sequence[ProbeState]
) -> set[str]:
    """Returns those of the probes that the filters on probes and tags allow."""
    reported_tags = {state.heartbeat.probe: state.heartbeat.tags for state in states}

    def tags_of(probe: str) -> Mapping[str, str]:
        if probe in reported_tags:
            return reported_tags[probe]
        newest = store.latest(1, Selection(probes=(probe,)))
        return newest[0].tags if newest else {}

    return {
        probe
        for probe in probes
        if (not selection.probes or probe in selection.probes)
        and all(tags_of(probe).get(name) in values for name, values in selection.tags.items())
    }
