"""Converts a position in the played media to the time on the session's clock."""

from storage.session import Session

# A stall's position and the start of the segment that it waited for differ by a frame or two.
_TOLERANCE_S = 0.1


def wall_time_s(session: Session, played_s: float) -> float:
    """Returns when the moment at `played_s` was on screen, in seconds since the page was opened.

    The frame that a stall waited for appears when the stall ends. The time of ads is not counted.
    """
    earlier_stalls = [stall for stall in session.stalls if stall.position_s < played_s + _TOLERANCE_S]
    stalled_s = sum(stall.duration_s for stall in earlier_stalls)
    return (session.first_frame_s or session.startup_delay_s or 0) + played_s + stalled_s
