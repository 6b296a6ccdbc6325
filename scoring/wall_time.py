"""When a played moment was on screen."""

from storage.session import Session

# A stall's position and the start of the segment that it waited for differ by a frame or two.
_SAME_S = 0.1


def wall_s(session: Session, played_s: float) -> float:
    """Since the page was opened. What a stall waited for shows when it ends. Ads are not counted."""
    stalled_s = sum(stall.duration_s for stall in session.stalls if stall.position_s < played_s + _SAME_S)
    return (session.first_frame_s or session.startup_delay_s or 0) + played_s + stalled_s
