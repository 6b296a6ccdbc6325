"""Decides which segment of a track each second is scored by.

The model takes one sample of a track at each whole second t = 1, 2, ... of media time.
"""

import math
from collections.abc import Sequence

import numpy as np

from scoring.p1203.records import DocumentError
from scoring.p1203.series import Floats, Integers

# In frames a second. The model cuts audio into frames of 10 ms, and caps video at 120 fps.
AUDIO_RATE = 100.0
MAX_RATE = 120.0
BITRATE_WINDOW_S = 10
# A partial last second gets a sample too if it is longer than this.
_NEARLY_WHOLE_S = 0.99
# Less of a last frame than this is a rounding error, and not a frame that was partly shown.
_ROUNDING_S = 1e-4


class Clock:
    """Lays a track's frames end to end from time 0, and finds the segment of each sample.

    A segment holds trunc(duration * rate) frames. Their times are a running sum, not index / rate:
    the sum's rounding decides on which side of a whole second a frame falls, and so decides the score.

    Attributes:
        segments: For each sample, the index of its segment.
        frame_ends_s: When each frame ends.
    """

    def __init__(self, durations_s: Floats, rates: Floats) -> None:
        self._frames = (durations_s * rates).astype(np.intp)
        self._segment_ends = self._frames.cumsum()
        self.frame_ends_s = (1 / rates).repeat(self._frames).cumsum()
        length_s = float(self.frame_ends_s[-1]) if len(self.frame_ends_s) else 0.0
        sample_count = int(length_s)
        if length_s % 1 > _NEARLY_WHOLE_S:
            sample_count += 1
        self._seconds = np.arange(1.0, sample_count + 1)
        # Sample t takes the segment of the last frame that starts before t.
        last_frames = self.frame_ends_s[:-1].searchsorted(self._seconds)
        self.segments: Integers = self._segment_ends.searchsorted(last_frames, side="right")

    def windowed_bitrates(self, bitrates_kbps: Floats, runs: Floats) -> Floats:
        """Returns each sample t's mean bitrate, over the frames of its run that start in [t - 10, t + 10).

        A run is an unbroken series of segments of one representation. `runs` holds the number of each
        segment's run, in rising order.
        """
        # The borders between segments, counted in frames.
        borders = np.concatenate([[0], self._segment_ends])
        sample_runs = runs[self.segments]
        run_start = borders[runs.searchsorted(sample_runs)]
        run_end = borders[runs.searchsorted(sample_runs, side="right")]
        first = np.maximum(run_start, self._frames_before(self._seconds - BITRATE_WINDOW_S))
        end = np.minimum(run_end, self._frames_before(self._seconds + BITRATE_WINDOW_S))
        # The sum over a window's frames is the difference between two points of a running sum.
        running_sum = np.concatenate([[0], (bitrates_kbps * self._frames).cumsum()])
        window_sum = np.interp(end, borders, running_sum) - np.interp(first, borders, running_sum)
        # Below 0.1 fps a window can be empty; the bitrate of the frame on the screen is then used.
        means: Floats = np.divide(
            window_sum, end - first, out=bitrates_kbps[self.segments], where=end > first
        )
        return means

    def _frames_before(self, times_s: Floats) -> Integers:
        """Counts the frames that start before each time. The first starts at 0, the rest as one ends."""
        counts: Integers = self.frame_ends_s[:-1].searchsorted(times_s) + (times_s > 0)
        return counts


def whole_frame_durations(durations_s: Sequence[float], rates: Sequence[float]) -> list[float]:
    """Rounds segment durations to whole frames, so that the clock's truncation loses none.

    Without this, 2.002 s at 29.97 fps would hold 59 frames and not 60. Each segment ends on the frame
    nearest to its true end, so rounding errors do not add up. The last segment includes a frame that was
    only partly shown, so a stall at the very end is inside the track. A segment too short to hold a frame
    gets 0, which is valid input.
    """
    rounded_s: list[float] = []
    pending_s = 0.0
    for number, (duration_s, stated_rate) in enumerate(zip(durations_s, rates, strict=True), start=1):
        if not (0 <= duration_s < math.inf and 0 < stated_rate < math.inf):
            raise DocumentError(
                f"need a duration of 0 or more and a rate above 0, got {duration_s}, {stated_rate}"
            )
        rate = min(stated_rate, MAX_RATE)
        pending_s += duration_s
        is_last = number == len(durations_s)
        frames = math.ceil((pending_s - _ROUNDING_S) * rate) if is_last else round(pending_s * rate)
        frames = max(0, frames)
        whole_s = frames / rate
        while int(whole_s * rate) < frames:  # the division rounded down
            whole_s = math.nextafter(whole_s, math.inf)
        rounded_s.append(whole_s)
        pending_s -= whole_s
    return rounded_s
