"""Cuts a long session into pieces. P.1203 does not define this, and each piece's `scope` says so."""

from bisect import bisect_right
from operator import itemgetter

from scoring.p1203.records import DocumentError, SecondScores
from scoring.p1203.scope import MAX_DURATION_S, MIN_DURATION_S

NON_STANDARD = "This is a window of a longer session, scored on its own; P.1203 does not define that."


def check_window(window_s: int) -> None:
    """Raises a DocumentError unless a window is as long as the sessions that P.1203 was validated on."""
    if not MIN_DURATION_S <= window_s <= MAX_DURATION_S:
        raise DocumentError(f"a window must last from {MIN_DURATION_S} to {MAX_DURATION_S} s, got {window_s}")


def cut(whole: SecondScores, start_s: int, end_s: int) -> SecondScores:
    """Returns the piece of a session from `start_s` to `end_s` of media time."""
    # A stall on a border ends the earlier window: in the later one it would count as initial loading.
    first = bisect_right(whole.stalls, start_s, key=itemgetter(0)) if start_s else 0
    last = bisect_right(whole.stalls, end_s, key=itemgetter(0))
    stalls = [(position_s - start_s, length_s) for position_s, length_s in whole.stalls[first:last]]
    return SecondScores(whole.o21[start_s:end_s], whole.o22[start_s:end_s], stalls)
