"""Puts the rules to the store, and fires and clears alerts there."""

import uuid
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from collector.daemon import logs
from collector.daemon.alerts import verdicts
from collector.daemon.alerts.messages import sentence
from collector.daemon.alerts.verdicts import AllClear, Trouble, Verdict
from collector.daemon.config.loading import Config
from collector.daemon.config.tables import Rule
from storage.fleet import alerts
from storage.fleet.heartbeats import probe_states
from storage.fleet.records import Alert
from storage.query.selection import Selection
from storage.schema import sessions
from storage.session import Session
from storage.store import Store

# A rule's title, a probe and a target.
Subject = tuple[str, str, str]


@dataclass(frozen=True)
class Situation:
    """What the daemon knows and the store does not. Times are in seconds up to now."""

    running_s: Mapping[str, float]
    connected_s: float
    skipped: Mapping[str, str]


def review(store: Store, config: Config, situation: Situation) -> None:
    """A probe judges its own sessions, and the other probes' heartbeats."""
    firing = {(alert.rule, alert.probe, alert.target): alert for alert in alerts.open_alerts(store)}
    for rule in config.alerts.rules:
        judge = _probe_verdicts if rule.kind == "probe_quiet" else _target_verdicts
        for subject, verdict in judge(store, config, rule, situation, firing):
            alert = firing.pop(subject, None)
            if isinstance(verdict, Trouble) and alert is None:
                alert = new_alert(rule, subject, verdict)
                if alerts.fire(store, alert):
                    log_alert(alert)
            elif isinstance(verdict, AllClear) and alert:
                _clear(store, alert, verdict.summary)
    for alert in firing.values():
        if is_concern(alert, config):
            _clear(store, alert, "its rule, target or probe has been removed")


def is_concern(alert: Alert, config: Config) -> bool:
    """Whether this probe is one that clears and posts it."""
    if alert.kind == "probe_quiet":
        return any(rule.title == alert.rule for rule in config.alerts.rules)
    return alert.probe == config.probe.name


def new_alert(rule: Rule, subject: Subject, trouble: Trouble) -> Alert:
    title, probe, target = subject
    return Alert(
        id=uuid.uuid4().hex,
        rule=title,
        kind=rule.kind,
        probe=probe,
        target=target,
        fired_at=datetime.now(UTC),
        **asdict(replace(trouble, evidence=logs.scrubbed(trouble.evidence))),
    )


def log_alert(alert: Alert) -> None:
    fields = {"alert": alert.id, "rule": alert.rule, "probe": alert.probe, "target": alert.target or None}
    if alert.cleared_at:
        logs.info("alert_cleared", sentence(alert, cleared=True), **fields)
    else:
        logs.warning("alert_fired", sentence(alert, cleared=False), cause=alert.cause, **fields)


def _clear(store: Store, alert: Alert, summary: str) -> None:
    cleared = replace(alert, cleared_at=datetime.now(UTC), cleared_summary=summary)
    if alerts.clear(store, cleared):
        log_alert(cleared)


def _probe_verdicts(
    store: Store, config: Config, rule: Rule, situation: Situation, firing: Mapping[Subject, Alert]
) -> Iterator[tuple[Subject, Verdict]]:
    for probe in probe_states(store):
        yield (rule.title, probe.beat.probe, ""), verdicts.probe_quiet(rule, probe, situation.connected_s)


def _target_verdicts(
    store: Store, config: Config, rule: Rule, situation: Situation, firing: Mapping[Subject, Alert]
) -> Iterator[tuple[Subject, Verdict]]:
    for name in () if rule.kind == "store_away" else rule.targets or config.targets:
        subject = (rule.title, config.probe.name, name)
        own = Selection(probes=(config.probe.name,), targets=(name,), origin="measured")
        usable, scored = replace(own, statuses=("ok", "failed")), replace(own, min_mos=1)
        if rule.kind == "low_mos":
            yield subject, verdicts.low_mos(rule, store.latest(rule.count, scored))
        elif rule.kind == "failure_rate":
            yield subject, verdicts.failure_rate(rule, store.latest(rule.count, usable))
        elif rule.kind == "mos_drop":
            recent = store.latest(rule.count, scored)
            # An open alert keeps its baseline, or a lasting drop would become the norm and clear itself.
            alert = firing.get(subject)
            baseline = alert.baseline_mos if alert else _baseline(store, rule, scored, recent)
            yield subject, verdicts.mos_drop(rule, recent, baseline)
        else:
            ages = [(datetime.now(UTC) - s.started_at).total_seconds() for s in store.latest(1, usable)]
            quiet_s, latest = next(iter(ages), None), next(iter(store.latest(1, own)), None)
            running_s, skipped = situation.running_s.get(name, 0), situation.skipped.get(name)
            yield subject, verdicts.target_quiet(rule, quiet_s, running_s, latest, skipped)


def _baseline(store: Store, rule: Rule, scored: Selection, recent: list[Session]) -> float | None:
    """From the time before the recent sessions, and from the same viewing conditions."""
    if not recent:
        return None
    until = recent[-1].started_at
    before = replace(scored, since=until - timedelta(seconds=rule.baseline), until=until)
    same = (
        sessions.c[key] == getattr(recent[0], key)
        for key in ("device", "display_width_px", "display_height_px")
    )
    with store.transaction() as connection:
        scores = connection.scalars(sa.select(sessions.c.mos).where(*before.conditions(), *same)).all()
    return verdicts.baseline_of(scores)
