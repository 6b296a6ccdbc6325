"""What an alert says, to people and to programs."""

import html
from collections.abc import Callable
from typing import Any

from storage.export.cells import json_value
from storage.fleet.records import Alert


def sentence(alert: Alert, *, cleared: bool, quote: Callable[[str], str] = str) -> str:
    subject = f"{quote(alert.target)} on " * bool(alert.target) + quote(alert.probe)
    about = f"{subject} ({alert.rule})"
    if cleared:
        return f"Cleared for {about}: {alert.cleared_summary}. The likely cause was: {alert.cause}."
    return f"Alert for {about}: {alert.summary}. Likely cause: {alert.cause} ({quote(alert.evidence)})."


def payload(alert: Alert, *, cleared: bool) -> dict[str, Any]:
    state = "cleared" if cleared else "firing"
    return {
        "text": html.escape(sentence(alert, cleared=cleared, quote=_as_code), quote=False),
        "event_id": f"{alert.id}-{state}",
        "alert_id": alert.id,
        "state": state,
        "rule": alert.rule,
        "kind": alert.kind,
        "probe": alert.probe,
        "target": alert.target or None,
        "summary": alert.cleared_summary if cleared else alert.summary,
        "cause": alert.cause,
        "evidence": alert.evidence,
        "session_id": alert.session_id,
        "fired_at": json_value(alert.fired_at),
        "cleared_at": json_value(alert.cleared_at) if cleared else None,
    }


def _as_code(text: str) -> str:
    """A chat makes no links or mentions in a code span. The evidence may be a measured page's words."""
    return "`" + " ".join(text.replace("`", "'").split())[:500] + "`"
