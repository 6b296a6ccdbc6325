"""A probe's heartbeat, and an alert. docs/fleet.md and docs/alerts.md define their fields."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, kw_only=True)
class Heartbeat:
    """`seen_at` is by the store's clock, so that a probe with a wrong one does not look silent."""

    probe: str
    tags: dict[str, str]
    host: str
    version: str
    run_id: str
    started_at: datetime
    seen_at: datetime
    every_s: float
    stopped: bool = False
    clock_offset_s: float = 0.0
    spooled: int = 0
    used_today_bytes: int = 0


@dataclass(frozen=True, kw_only=True)
class Alert:
    """One episode, from firing to clearing. `target` is empty where it is about a whole probe.

    `posted` counts its messages that the webhook has taken. A probe that is posting one holds the alert
    until `claimed_until`.
    """

    id: str
    rule: str
    kind: str
    probe: str
    target: str
    raised_by: str
    fired_at: datetime
    summary: str
    cause: str
    evidence: str
    session_id: str | None = None
    baseline_mos: float | None = None
    cleared_at: datetime | None = None
    cleared_summary: str | None = None
    posted: int = 0
    claimed_until: datetime | None = None
