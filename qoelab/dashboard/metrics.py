"""Prometheus's view of the last hour."""

import contextlib
import hashlib
from collections import Counter
from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, generate_latest

from qoelab.dashboard.backing import Backed
from qoelab.dashboard.filters import CLOCK_SLACK
from storage.errors import NoStoreError
from storage.fleet.alerts import open_alerts
from storage.fleet.heartbeats import probe_states
from storage.query.selection import Selection
from storage.query.summary import summarise
from storage.store import Store

WINDOW = timedelta(hours=1)
MOST_GROUPS = 1000
LONGEST_LABEL = 80
# Each has its figure of a summary, and what that is divided by.
_FIGURES = {
    "mos": ("mos", 1, "The mean P.1203 MOS"),
    "startup_delay_seconds": ("startup_delay_s", 1, "The mean start-up delay"),
    "stalled_ratio": ("stalled_pct", 100, "The share of time spent stalled"),
    "failure_ratio": ("failure_pct", 100, "The share of valid sessions that failed"),
}

router = APIRouter()


@router.get("/metrics", include_in_schema=False)
def metrics(backing: Backed) -> Response:
    registry = CollectorRegistry()
    with contextlib.suppress(NoStoreError):
        _collect(backing.store(), registry)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _collect(store: Store, registry: CollectorRegistry) -> None:
    def gauge(name: str, text: str, *labels: str) -> Gauge:
        return Gauge(f"qoelab_{name}", f"{text}.", labels, registry=registry)

    pair = ("target", "probe")
    now = datetime.now(UTC)
    groups = summarise(store, Selection(since=now - WINDOW, until=now + CLOCK_SLACK, origin="measured"), pair)
    counted = gauge("recent_sessions", "Sessions in the last hour", *pair, "status")
    gauges = {name: gauge(name, f"{text} in the last hour", *pair) for name, (_, _, text) in _FIGURES.items()}
    for group in sorted(groups, key=lambda group: -group.sessions)[:MOST_GROUPS]:
        labels = [_label(str(value)) for value in group.group.values()]
        others = {"failed": group.failed, "invalid": group.invalid}
        for status, count in ({"ok": group.sessions - sum(others.values())} | others).items():
            counted.labels(*labels, status).set(count)
        for name, (figure, unit, _) in _FIGURES.items():
            if (value := getattr(group, figure).value) is not None:
                gauges[name].labels(*labels).set(value / unit)

    probes = probe_states(store)
    up = gauge("probe_up", "Whether the probe's heartbeats are coming", "probe")
    silent = gauge("probe_silent_seconds", "The time since its last heartbeat", "probe")
    for probe in probes[:MOST_GROUPS]:
        up.labels(_label(probe.beat.probe)).set(probe.state == "alive")
        silent.labels(_label(probe.beat.probe)).set(probe.silent_s)
    firing = gauge("open_alerts", "Alerts that have not cleared", "kind")
    for kind, count in Counter(alert.kind for alert in open_alerts(store)).items():
        firing.labels(_label(kind)).set(count)
    omitted = sum(max(len(each) - MOST_GROUPS, 0) for each in (groups, probes))
    gauge("omitted_groups", "Pairs of target and probe, and probes, that have no series").set(omitted)


def _label(text: str) -> str:
    if len(text) <= LONGEST_LABEL:
        return text
    return f"{text[: LONGEST_LABEL - 9]}~{hashlib.sha256(text.encode()).hexdigest()[:8]}"
