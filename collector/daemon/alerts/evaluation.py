"""Checks the config's alert rules against the store, and fires and clears the alerts there.

A probe is a host that measures, and a target is a video that it measures. A target is quiet if it has given
no usable session for too long, and a probe is quiet if it has sent no heartbeat for too long.
"""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from collector.daemon import logs
from collector.daemon.alerts import rules
from collector.daemon.alerts.messages import describe_alert
from collector.daemon.alerts.rules import Recovery, RuleResult, Violation
from collector.daemon.config.loading import Config
from collector.daemon.config.tables import AlertRule
from scoring.causes.diagnosis import EVIDENCE_LISTS
from storage.fleet import alerts
from storage.fleet.heartbeats import probe_states
from storage.fleet.records import Alert
from storage.query.selection import Selection
from storage.schema import sessions
from storage.session import Session
from storage.store import Store

_SESSION_RULE_KINDS = ("low_mos", "mos_drop", "failure_rate")
# An `invalid` session is the probe's fault, and says nothing about the target.
_USABLE_STATUSES = ("ok", "failed")
_VIEWING_CONDITIONS = ("device", "display_width_px", "display_height_px")
# If a session is older than this when it is stored, an alert's summary includes the session's start time.
_LATE_AFTER = timedelta(minutes=15)


class AlertKey(NamedTuple):
    """Identifies an open alert: a rule's title, a probe, and a target (empty for an alert on a probe)."""

    rule: str
    probe: str
    target: str = ""


@dataclass(frozen=True)
class DaemonState:
    """What the rules on quiet targets and probes need to know, and the store cannot tell them.

    Attributes:
        time_in_config_s: For each target, how long this daemon has had it in its config.
        connected_s: How long the store has been reachable without a break.
        skip_reasons: For each target whose runs are being skipped, why.
    """

    time_in_config_s: Mapping[str, float]
    connected_s: float
    skip_reasons: Mapping[str, str]


def check_session_rules(store: Store, config: Config, session: Session) -> None:
    """Checks the rules on MOS and failures for the target of a session that has just been stored.

    It is called after each session, so that a violation which begins and ends within a backlog is not missed.
    """
    is_own = session.probe == config.probe.name and session.origin == "measured"
    if not is_own or session.status == "invalid":
        return
    open_alerts = _open_alerts_by_key(store)
    own_sessions = _own_sessions(config, session.target)
    for rule in config.alerts.rules:
        if rule.kind not in _SESSION_RULE_KINDS or session.target not in config.targets_of(rule):
            continue
        key = AlertKey(rule.title, config.probe.name, session.target)
        if rule.kind == "failure_rate":
            usable = store.latest(rule.session_count, replace(own_sessions, statuses=_USABLE_STATUSES))
            result = rules.check_failure_rate(rule, usable)
        elif session.mos is None:
            continue
        else:
            result = _check_mos(store, rule, own_sessions, open_alerts.get(key))
        if result and datetime.now(UTC) - session.started_at > _LATE_AFTER:
            dated_summary = f"{result.summary}, as of {session.started_at:%Y-%m-%d %H:%M} UTC"
            result = replace(result, summary=dated_summary)
        _fire_or_clear(store, config, rule, key, result, open_alerts.get(key))


def check_quiet_rules(store: Store, config: Config, state: DaemonState) -> None:
    """Checks that this probe's targets still give sessions, and that all probes still send heartbeats."""
    open_alerts = _open_alerts_by_key(store)
    for rule in config.alerts.rules:
        results: dict[AlertKey, RuleResult] = {}
        if rule.kind == "probe_quiet":
            # Assume that each alert's probe was removed. The next loop corrects that for those that remain.
            for key in open_alerts:
                if key.rule == rule.title and not key.target:
                    results[key] = Recovery("the probe has been forgotten")
            for probe in probe_states(store):
                key = AlertKey(rule.title, probe.heartbeat.probe)
                results[key] = rules.check_probe_quiet(rule, probe, state.connected_s)
        elif rule.kind == "target_quiet":
            for target in config.targets_of(rule):
                key = AlertKey(rule.title, config.probe.name, target)
                results[key] = _check_target_quiet(store, config, rule, target, state)
        for key, result in results.items():
            _fire_or_clear(store, config, rule, key, result, open_alerts.get(key))


def clear_obsolete_alerts(store: Store, config: Config) -> None:
    """Clears the alerts that this probe raised under a rule, or for a target, that has left its config."""
    for alert in alerts.open_alerts(store):
        if alert.raised_by == config.probe.name and not is_covered(alert, config):
            _clear(store, alert, "its rule or its target has been removed")


def is_covered(alert: Alert, config: Config) -> bool:
    """Returns whether the config has the alert's rule, and applies it to the alert's probe and target."""
    for rule in config.alerts.rules:
        if (rule.title, rule.kind) != (alert.rule, alert.kind):
            continue
        if rule.kind == "probe_quiet":  # This rule watches the whole fleet.
            return True
        return alert.probe == config.probe.name and alert.target in ("", *config.targets_of(rule))
    return False


def new_alert(config: Config, rule: AlertRule, key: AlertKey, violation: Violation) -> Alert:
    """Returns an alert that this probe fires now, with any secret removed from its evidence."""
    return Alert(
        id=uuid.uuid4().hex,
        rule=key.rule,
        kind=rule.kind,
        probe=key.probe,
        target=key.target,
        raised_by=config.probe.name,
        fired_at=datetime.now(UTC),
        summary=violation.summary,
        cause=violation.cause,
        evidence=logs.without_secrets(violation.evidence),
        session_id=violation.session_id,
        baseline_mos=violation.baseline_mos,
    )


def log_alert(alert: Alert) -> None:
    """Logs that the alert has fired, or that it has cleared."""
    fields = {"alert": alert.id, "rule": alert.rule, "probe": alert.probe, "target": alert.target or None}
    if alert.cleared_at:
        logs.info("alert_cleared", describe_alert(alert, cleared=True), **fields)
    else:
        logs.warning("alert_fired", describe_alert(alert, cleared=False), cause=alert.cause, **fields)


def _open_alerts_by_key(store: Store) -> dict[AlertKey, Alert]:
    return {AlertKey(alert.rule, alert.probe, alert.target): alert for alert in alerts.open_alerts(store)}


def _fire_or_clear(
    store: Store, config: Config, rule: AlertRule, key: AlertKey, result: RuleResult, open_alert: Alert | None
) -> None:
    if isinstance(result, Recovery) and open_alert:
        _clear(store, open_alert, result.summary)
    elif isinstance(result, Violation) and not open_alert:
        alert = new_alert(config, rule, key, result)
        if alerts.fire(store, alert):
            log_alert(alert)


def _clear(store: Store, alert: Alert, summary: str) -> None:
    cleared = replace(alert, cleared_at=datetime.now(UTC), cleared_summary=summary)
    if alerts.clear(store, cleared):
        log_alert(cleared)


def _own_sessions(config: Config, target: str) -> Selection:
    """Selects this probe's measurements of a target."""
    # Without `until`, a session that a wrong clock dated in the future would stay the latest for a long time.
    until = datetime.now(UTC) + timedelta(minutes=1)
    return Selection(probes=(config.probe.name,), targets=(target,), origin="measured", until=until)


def _check_mos(
    store: Store, rule: AlertRule, own_sessions: Selection, open_alert: Alert | None
) -> RuleResult:
    scored = replace(own_sessions, min_mos=1)  # Every MOS is at least 1, so this means "has a MOS".
    recent = store.latest(rule.session_count, scored, EVIDENCE_LISTS)
    if rule.kind == "low_mos":
        return rules.check_low_mos(rule, recent)
    # An open alert keeps its baseline, or a long drop would become the norm and clear itself.
    baseline = open_alert.baseline_mos if open_alert else _read_baseline(store, rule, scored, recent)
    return rules.check_mos_drop(rule, recent, baseline)


def _read_baseline(store: Store, rule: AlertRule, scored: Selection, recent: list[Session]) -> float | None:
    """Returns the usual MOS in the time before the recent sessions, under the same viewing conditions."""
    if not recent:
        return None
    newest, oldest = recent[0], recent[-1]
    since = oldest.started_at - timedelta(seconds=rule.baseline)
    conditions = replace(scored, since=since, until=oldest.started_at).conditions()
    conditions += [sessions.c[name] == getattr(newest, name) for name in _VIEWING_CONDITIONS]
    score = sessions.c[rule.score]
    with store.transaction() as connection:
        scores = connection.scalars(sa.select(score).where(score.is_not(None), *conditions)).all()
    return rules.baseline_of(scores)


def _check_target_quiet(
    store: Store, config: Config, rule: AlertRule, target: str, state: DaemonState
) -> RuleResult:
    own_sessions = _own_sessions(config, target)
    usable = store.latest(1, replace(own_sessions, statuses=_USABLE_STATUSES))
    latest = store.latest(1, own_sessions)
    return rules.check_target_quiet(
        rule,
        quiet_s=(datetime.now(UTC) - usable[0].started_at).total_seconds() if usable else None,
        time_in_config_s=state.time_in_config_s.get(target, 0),
        latest=latest[0] if latest else None,
        skip_reason=state.skip_reasons.get(target),
    )
