"""Defines a cause, and what each kind of cause is called."""

from dataclasses import dataclass

from storage.session import CauseKind

CAUSE_NAMES: dict[CauseKind, str] = {
    "probe": "the probe",
    "unreachable": "an unreachable host",
    "no_answer": "no answer",
    "service": "the service",
    "outage": "an outage",
    "loss": "packet loss",
    "server": "a slow server",
    "delay": "delay",
    "throughput": "too little throughput",
    "player": "the player",
    "encoding": "the encoding",
    "unknown": "unclear",
}


@dataclass(frozen=True)
class Cause:
    """Says why something was poor.

    Attributes:
        evidence: The facts that show it, in words.
        host: The host whose request failed or was waited for, if there was one.
    """

    kind: CauseKind
    evidence: str
    host: str | None = None

    @property
    def name(self) -> str:
        return CAUSE_NAMES[self.kind]
