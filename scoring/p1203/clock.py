"""The per-second clock: which segment each second of a track is scored by."""

import math
from collections.abc import Sequence

import numpy as np

from scoring.p1203.series import Floats, Ints
from scoring.p1203.session import DocumentError

AUDIO_RATE = 100.0
MAX_RATE = 120.0
BITRATE_WINDOW_S = 10


class Clock:
    """A track's frames, which follow each other from 0.

    A segment holds trunc(duration x rate) frames. Their times are a running sum, not index / rate:
    its rounding decides on which side of a whole second a frame falls, and so the score.
    """

    def __init__(self, durations_s: Floats, rates: Floats) -> None:
        self._frames = (durations_s * rates).astype(np.intp)
        self._segment_ends = self._frames.cumsum()
        self._frame_ends_s = (1 / rates).repeat(self._frames).cumsum()
        length_s = float(self._frame_ends_s[-1]) if len(self._frame_ends_s) else 0.0
        self._seconds = np.arange(1.0, int(length_s) + (length_s % 1 > 0.99) + 1)
        # Sample t takes the segment of the last frame that starts before t.
        last_frames = self._frame_ends_s[:-1].searchsorted(self._seconds)
        self.segments: Ints = self._segment_ends.searchsorted(last_frames, side="right")

    def windowed_bitrates(self, bitrates_kbps: Floats, runs: Floats) -> Floats:
        """Per sample t, the mean bitrate of the frames in its run that start in [t - 10, t + 10).

        `runs` numbers each segment's unbroken run of one representation, in rising order.
        """
        borders = np.concatenate([[0], self._segment_ends])
        run = runs[self.segments]
        first = np.maximum(
            borders[runs.searchsorted(run)], self._frames_before(self._seconds - BITRATE_WINDOW_S)
        )
        end = np.minimum(
            borders[runs.searchsorted(run, side="right")],
            self._frames_before(self._seconds + BITRATE_WINDOW_S),
        )
        totals = np.concatenate([[0], (bitrates_kbps * self._frames).cumsum()])
        total = np.interp(end, borders, totals) - np.interp(first, borders, totals)
        # Below 0.1 fps a window can be empty; the frame on the screen then stands for it.
        means: Floats = np.divide(total, end - first, out=bitrates_kbps[self.segments], where=end > first)
        return means

    def _frames_before(self, times_s: Floats) -> Ints:
        """How many frames start before each time. The first starts at 0, the others as one ends."""
        counts: Ints = self._frame_ends_s[:-1].searchsorted(times_s) + (times_s > 0)
        return counts


def whole_frame_durations(durations_s: Sequence[float], rates: Sequence[float]) -> list[float]:
    """Durations from which the clock's truncation loses no frame (2.002 s x 29.97 would give 59).

    Each segment ends on the frame nearest to its true end, so rounding does not add up. The last
    one includes a frame that was only partly shown, so a stall at the very end is inside the track.
    A segment too short to hold a frame gets 0, which is valid input.
    """
    whole: list[float] = []
    owed_s = 0.0
    for number, (duration_s, given_rate) in enumerate(zip(durations_s, rates, strict=True), start=1):
        if not (0 <= duration_s < math.inf and 0 < given_rate < math.inf):
            raise DocumentError(
                f"need a duration of 0 or more and a rate above 0, got {duration_s}, {given_rate}"
            )
        rate = min(given_rate, MAX_RATE)
        owed_s += duration_s
        is_last = number == len(durations_s)
        frames = max(0, math.ceil((owed_s - 1e-4) * rate) if is_last else round(owed_s * rate))
        whole_s = frames / rate
        while int(whole_s * rate) < frames:
            whole_s = math.nextafter(whole_s, math.inf)
        whole.append(whole_s)
        owed_s -= whole_s
    return whole
