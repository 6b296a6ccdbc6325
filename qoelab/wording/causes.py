"""Words a session's causes for the command line and the dashboard."""

from scoring.causes.diagnosis import is_poor
from storage.session import Session, StartupStepName

STEP_NAMES: dict[StartupStepName, str] = {
    "page": "page and scripts",
    "dns": "DNS",
    "connect": "connect",
    "tls": "TLS",
    "manifest": "manifest",
    "licence": "licence or key",
    "media": "first media",
    "player": "the player's own time",
}


def lacks_its_causes(session: Session) -> bool:
    """Returns whether a session was poor and yet has no cause, because an earlier release stored it."""
    return is_poor(session) and session.cause is None
