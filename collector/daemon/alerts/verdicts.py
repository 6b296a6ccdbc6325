"""Whether a rule's condition holds for one target or probe.

A verdict of None changes nothing, so an alert that fires stays open until there is good news.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from collector.daemon.config.tables import Rule
from scoring.cause import commonest_cause
from storage.fleet.heartbeats import ProbeState
from storage.query.times import duration_text
from storage.session import Session

LEAST_BASELINE_SESSIONS = 10


@dataclass(frozen=True)
class Trouble:
    summary: str
    cause: str
    evidence: str
    session_id: str | None = None
    baseline_mos: float | None = None


@dataclass(frozen=True)
class AllClear:
    summary: str


Verdict = Trouble | AllClear | None


def low_mos(rule: Rule, scored: Sequence[Session]) -> Verdict:
    """Here and below, sessions come newest first."""
    return _against_level(rule, scored, rule.below, f"{rule.below:g}", None)


def baseline_of(scores: Sequence[float]) -> float | None:
    return median(scores) if len(scores) >= LEAST_BASELINE_SESSIONS else None


def mos_drop(rule: Rule, scored: Sequence[Session], baseline: float | None) -> Verdict:
    if baseline is None:
        return None
    level = baseline - rule.by
    return _against_level(
        rule, scored, level, f"{level:.2f} (the usual {baseline:.2f} less {rule.by:g})", baseline
    )


def failure_rate(rule: Rule, usable: Sequence[Session]) -> Verdict:
    """Sessions that are yet to come count as good. It clears at half the rate, so that it does not flap."""
    failed = [session for session in usable if session.status == "failed"]
    pct = 100 * len(failed) / rule.count
    summary = f"{len(failed)} of the last {len(usable)} sessions failed"
    if pct > rule.above_pct:
        return _trouble(summary, failed)
    return AllClear(summary) if pct <= rule.above_pct / 2 else None


def target_quiet(
    rule: Rule, quiet_s: float | None, running_s: float, latest: Session | None, skipped: str | None
) -> Verdict:
    """`quiet_s` is the age of the last usable session. `skipped` says why runs are being left out."""
    if quiet_s is not None and quiet_s <= rule.for_s:
        return AllClear("a usable session has come")
    if running_s <= rule.for_s:
        return None
    summary = f"no usable session for {duration_text(running_s if quiet_s is None else quiet_s)}"
    if skipped:
        return Trouble(summary, "budget", skipped)
    if latest and latest.status == "invalid":
        return _trouble(summary, [latest])
    return Trouble(summary, "schedule", "no run of it was due, or none has finished")


def probe_quiet(rule: Rule, probe: ProbeState, connected_s: float) -> Verdict:
    """After the store itself was away, every probe looks quiet until it has had time to come back."""
    beat = probe.beat
    if probe.state == "alive":
        return AllClear("its heartbeat is back")
    if probe.silent_s <= rule.for_s or connected_s <= probe.patience_s:
        return None
    summary = f"no heartbeat for {duration_text(probe.silent_s)}"
    if beat.stopped:
        return Trouble(summary, "stopped", f"its daemon on {beat.host} was stopped in good order")
    return Trouble(
        summary, "unknown", f"{beat.host} is down, cannot reach the store, or is older than its schema"
    )


def _against_level(
    rule: Rule, scored: Sequence[Session], level: float, named: str, baseline: float | None
) -> Verdict:
    """As many good sessions clear it as bad ones fire it."""
    scores = [session.mos for session in scored if session.mos is not None]
    if len(scores) < rule.count:
        return None
    listed = ", ".join(f"{mos:.2f}" for mos in reversed(scores[:10]))
    if max(scores) < level:
        return _trouble(f"MOS {listed}, below {named}", scored, baseline)
    return AllClear(f"MOS {listed}, no longer below {named}") if min(scores) >= level else None


def _trouble(summary: str, sessions: Sequence[Session], baseline: float | None = None) -> Trouble:
    cause, example = commonest_cause(sessions)
    return Trouble(summary, cause.kind, cause.evidence, example.id, baseline)
