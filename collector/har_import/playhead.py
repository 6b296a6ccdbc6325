"""A rough playhead, for deciding what a request means before the buffer model can run."""

from math import inf


class Playhead:
    """Follows a player that plays whatever has arrived. `buffered_s` is how far its downloads reach."""

    def __init__(self) -> None:
        self.buffered_s = -inf
        self.empty_at_s = -inf

    def add(self, start_s: float, end_s: float, arrived_s: float) -> None:
        """Take in a download of the media from `start_s` to `end_s`."""
        if end_s > self.buffered_s:
            self.empty_at_s = max(self.empty_at_s, arrived_s) + end_s - max(start_s, self.buffered_s)
            self.buffered_s = end_s

    def position_s(self, time_s: float) -> float:
        """Return the media time that plays at `time_s`. It is minus infinity before the first download."""
        return self.buffered_s - max(self.empty_at_s - time_s, 0)
