"""Words a session's causes for the command line and the dashboard."""

from scoring.causes.diagnosis import SLOW_START_S
from scoring.causes.quality import GOOD_MOS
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
    is_slow = (session.startup_delay_s or 0) > SLOW_START_S
    scored_low = session.mos is not None and session.mos < GOOD_MOS
    is_poor = session.status != "ok" or bool(session.stall_count) or is_slow or scored_low
    return is_poor and session.cause is None
