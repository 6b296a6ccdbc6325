"""Puts the rules to the store, and fires and clears alerts there."""

import uuid
from collections.abc import Mapping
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

_ON_SESSIONS = ("low_mos", "mos_drop", "failure_rate")
_USABLE = ("ok", "failed")
_OLD_NEWS = timedelta(minutes=15)


@dataclass(frozen=True)
class Situation:
    """What the daemon knows and the store does not. Times are in seconds up to now."""

    running_s: Mapping[str, float]
    connected_s: float
    skipped: Mapping[str, str]


def judge_session(store: Store, config: Config, session: Session) -> None:
    """The rules on sessions, as each is stored: a backlog is judged in its order, and old news not at all."""
    if (session.probe, session.origin) != (config.probe.name, "measured") or session.status == "invalid":
        return
    firing, own = _firing(store), _own(config, session.target)
    for rule in config.alerts.rules:
        if rule.kind not in _ON_SESSIONS or session.target not in (rule.targets or config.targets):
            continue
        subject = (rule.title, config.probe.name, session.target)
        if rule.kind == "failure_rate":
            verdict = verdicts.failure_rate(rule, store.latest(rule.count, replace(own, statuses=_USABLE)))
        elif session.mos is None:
            continue
        else:
            verdict = _mos_verdict(store, rule, replace(own, min_mos=1), firing.get(subject))
        if verdict and datetime.now(UTC) - session.started_at > _OLD_NEWS:
            verdict = replace(
                verdict, summary=f"{verdict.summary}, as of {session.started_at:%Y-%m-%d %H:%M} UTC"
            )
        _apply(store, config, rule, subject, verdict, firing.get(subject))


def judge_silence(store: Store, config: Config, situation: Situation) -> None:
    """The rules on this probe's targets and on the fleet's heartbeats."""
    firing = _firing(store)
    for rule in config.alerts.rules:
        found: dict[Subject, Verdict] = {}
        if rule.kind == "probe_quiet":
            found = {
                s: AllClear("the probe has been forgotten") for s in firing if s[0] == rule.title and not s[2]
            }
            for probe in probe_states(store):
                found[rule.title, probe.beat.probe, ""] = verdicts.probe_quiet(
                    rule, probe, situation.connected_s
                )
        elif rule.kind == "target_quiet":
            for name in rule.targets or config.targets:
                found[rule.title, config.probe.name, name] = _quiet_verdict(
                    store, config, rule, name, situation
                )
        for subject, verdict in found.items():
            _apply(store, config, rule, subject, verdict, firing.get(subject))


def clear_orphans(store: Store, config: Config) -> None:
    """Those that this probe raised under a rule, or for a target, that its config no longer has."""
    for alert in alerts.open_alerts(store):
        if alert.raised_by == config.probe.name and not is_watched(alert, config):
            _clear(store, alert, "its rule or its target has been removed")


def is_watched(alert: Alert, config: Config) -> bool:
    """Whether this config has the rule and the subject of the alert."""
    rule = next((r for r in config.alerts.rules if (r.title, r.kind) == (alert.rule, alert.kind)), None)
    if rule is None or rule.kind == "probe_quiet":
        return rule is not None
    return alert.probe == config.probe.name and alert.target in ("", *(rule.targets or config.targets))


def new_alert(config: Config, rule: Rule, subject: Subject, trouble: Trouble) -> Alert:
    title, probe, target = subject
    return Alert(
        id=uuid.uuid4().hex,
        rule=title,
        kind=rule.kind,
        probe=probe,
        target=target,
        raised_by=config.probe.name,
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


def _firing(store: Store) -> dict[Subject, Alert]:
    return {(alert.rule, alert.probe, alert.target): alert for alert in alerts.open_alerts(store)}


def _apply(
    store: Store, config: Config, rule: Rule, subject: Subject, verdict: Verdict, firing: Alert | None
) -> None:
    if isinstance(verdict, AllClear) and firing:
        _clear(store, firing, verdict.summary)
    elif isinstance(verdict, Trouble) and not firing:
        alert = new_alert(config, rule, subject, verdict)
        if alerts.fire(store, alert):
            log_alert(alert)


def _own(config: Config, target: str) -> Selection:
    """Not those that a wrong clock once dated in the future: they would be the latest for a long time."""
    until = datetime.now(UTC) + timedelta(minutes=1)
    return Selection(probes=(config.probe.name,), targets=(target,), origin="measured", until=until)


def _mos_verdict(store: Store, rule: Rule, scored: Selection, firing: Alert | None) -> Verdict:
    recent = store.latest(rule.count, scored, ["pings"])
    if rule.kind == "low_mos":
        return verdicts.low_mos(rule, recent)
    # An open alert keeps its baseline, or a lasting drop would become the norm and clear itself.
    return verdicts.mos_drop(
        rule, recent, firing.baseline_mos if firing else _baseline(store, rule, scored, recent)
    )


def _quiet_verdict(store: Store, config: Config, rule: Rule, name: str, situation: Situation) -> Verdict:
    own = _own(config, name)
    usable = store.latest(1, replace(own, statuses=_USABLE))
    quiet_s = (datetime.now(UTC) - usable[0].started_at).total_seconds() if usable else None
    latest = next(iter(store.latest(1, own)), None)
    running_s, skipped = situation.running_s.get(name, 0), situation.skipped.get(name)
    return verdicts.target_quiet(rule, quiet_s, running_s, latest, skipped)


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
