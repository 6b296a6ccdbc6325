"""Serves /metrics, which shows Prometheus the last hour's sessions, the probes and the open alerts."""

import contextlib
import hashlib
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, generate_latest

from qoelab.dashboard.state import State
from scoring.causes.cause import CAUSE_NAMES
from storage.errors import NoStoreError
from storage.fleet.alerts import open_alerts
from storage.fleet.heartbeats import ProbeState, probe_states
from storage.query.good import GoodThresholds
from storage.query.names import cause_counts
from storage.query.selection import Selection
from storage.query.summary import Summary, summarise
from storage.query.times import CLOCK_TOLERANCE
from storage.store import Store

# Prometheus keeps a series for every combination of labels, so their number and their length are limited.
MAX_GROUPS = 1000
_MAX_LABEL_LENGTH = 80
_WINDOW = timedelta(hours=1)
_GROUP_KEYS = ("target", "probe")


class _SummaryGauge(NamedTuple):
    """Describes a gauge whose value is the summary's `field` divided by `divisor`."""

    name: str
    field: str
    divisor: float
    description: str


_SUMMARY_GAUGES = (
    _SummaryGauge("good_ratio", "good_pct", 100, "The share of valid sessions that were good"),
    _SummaryGauge("mos", "mos", 1, "The mean P.1203 MOS"),
    _SummaryGauge("extended_mos", "extended_mos", 1, "The mean extended MOS"),
    _SummaryGauge("startup_delay_seconds", "startup_delay_s", 1, "The mean start-up delay"),
    _SummaryGauge("stalled_ratio", "stalled_pct", 100, "The share of time spent stalled"),
    _SummaryGauge("failure_ratio", "failure_pct", 100, "The share of valid sessions that failed"),
    _SummaryGauge("video_bitrate_bps", "video_bitrate_kbps", 0.001, "The video's bits per played second"),
    _SummaryGauge("errors_per_session", "error_count", 1, "The mean number of errors in a session"),
    _SummaryGauge("live_latency_seconds", "live_latency_s", 1, "The mean latency of live streams"),
)

router = APIRouter()


@router.get("/metrics", include_in_schema=False)
def metrics(state: State) -> Response:
    """Returns the gauges in Prometheus's text format. There are none while there is no store."""
    registry = CollectorRegistry()
    with contextlib.suppress(NoStoreError):
        _collect(state.store(), state.thresholds, registry)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _collect(store: Store, thresholds: GoodThresholds, registry: CollectorRegistry) -> None:
    now = datetime.now(UTC)
    recent = Selection(
        since=now - _WINDOW, until=now + CLOCK_TOLERANCE, origin="measured", thresholds=thresholds
    )
    groups = sorted(summarise(store, recent, _GROUP_KEYS), key=lambda group: group.sessions, reverse=True)
    _add_sessions(registry, groups[:MAX_GROUPS])
    _add_causes(registry, store, recent)

    probes = probe_states(store)
    _add_probes(registry, probes[:MAX_GROUPS])

    alerts = _gauge(registry, "open_alerts", "Alerts that have not cleared", "kind")
    for kind, count in Counter(alert.kind for alert in open_alerts(store)).items():
        alerts.labels(_label(kind)).set(count)

    omitted = _gauge(registry, "omitted_groups", "Pairs of target and probe, and probes, that have no series")
    omitted.set(len(groups[MAX_GROUPS:]) + len(probes[MAX_GROUPS:]))


def _add_sessions(registry: CollectorRegistry, groups: Sequence[Summary]) -> None:
    counts = _gauge(registry, "recent_sessions", "Sessions in the last hour", *_GROUP_KEYS, "status")
    started = _gauge(registry, "recent_starts", "Sessions in the last hour whose video started", *_GROUP_KEYS)
    gauges = {
        spec: _gauge(registry, spec.name, f"{spec.description} in the last hour", *_GROUP_KEYS)
        for spec in _SUMMARY_GAUGES
    }
    for group in groups:
        labels = [_label(str(key)) for key in group.group.values()]
        counts.labels(*labels, "ok").set(group.sessions - group.failed - group.invalid)
        counts.labels(*labels, "failed").set(group.failed)
        counts.labels(*labels, "invalid").set(group.invalid)
        started.labels(*labels).set(group.startup_delay_s.sessions)
        for spec, gauge in gauges.items():
            value = getattr(group, spec.field).value
            if value is not None:
                gauge.labels(*labels).set(value / spec.divisor)


def _add_causes(registry: CollectorRegistry, store: Store, selection: Selection) -> None:
    gauge = _gauge(registry, "recent_poor_sessions", "Sessions in the last hour that were not good", "cause")
    for cause in CAUSE_NAMES:
        gauge.labels(cause).set(0)
    for count in cause_counts(store, selection):
        gauge.labels(count.cause if count.cause in CAUSE_NAMES else "unknown").inc(count.sessions)


def _add_probes(registry: CollectorRegistry, probes: Sequence[ProbeState]) -> None:
    up = _gauge(registry, "probe_up", "Whether the probe's heartbeats are coming", "probe")
    silence = _gauge(registry, "probe_silent_seconds", "The time since its last heartbeat", "probe")
    for probe in probes:
        label = _label(probe.heartbeat.probe)
        up.labels(label).set(probe.state == "alive")
        silence.labels(label).set(probe.silent_s)


def _gauge(registry: CollectorRegistry, name: str, description: str, *label_names: str) -> Gauge:
    return Gauge(f"qoelab_{name}", f"{description}.", label_names, registry=registry)


def _label(text: str) -> str:
    """Returns the text or, if it is too long, its start with a digest that keeps it distinct."""
    if len(text) <= _MAX_LABEL_LENGTH:
        return text
    suffix = "~" + hashlib.sha256(text.encode()).hexdigest()[:8]
    return text[: _MAX_LABEL_LENGTH - len(suffix)] + suffix
