"""Drops the samples outside a source buffer's append window, which is the time range that it accepts."""

from collections.abc import Iterator
from itertools import groupby

from collector.media.samples import Samples

# WebM rounds its times to milliseconds, and the browser rounds all times to microseconds.
_ROUNDING_S = 0.001


class AppendWindow:
    """Follows the coded frame processing algorithm of Media Source Extensions for one source buffer.

    A video frame is dropped unless all of it lies in the window, and so are those after it up to the next
    keyframe. An audio frame that lies partly in the window stays, because the browser trims it to fit.
    """

    def __init__(self) -> None:
        self._needs_keyframe = False

    def keep(self, samples: Samples, window_s: tuple[float, float]) -> Iterator[Samples]:
        """Yields each unbroken run of the samples that reach the buffer. Calls must be in append order."""
        start_s, end_s = window_s
        ends_s = samples.times_s + samples.durations_s
        if samples.format.kind == "audio":
            kept = ((ends_s > start_s + _ROUNDING_S) & (samples.times_s < end_s - _ROUNDING_S)).tolist()
        else:
            inside = (samples.times_s >= start_s - _ROUNDING_S) & (ends_s <= end_s + _ROUNDING_S)
            kept = self._decodable(inside.tolist(), samples.keyframes.tolist())
        first = 0
        for is_kept, run in groupby(kept):
            stop = first + len(list(run))
            if is_kept:
                yield samples.part(first, stop)
            first = stop

    def _decodable(self, inside: list[bool], keyframes: list[bool]) -> list[bool]:
        decodable = []
        for is_inside, is_keyframe in zip(inside, keyframes, strict=True):
            if not is_inside:
                self._needs_keyframe = True
            elif is_keyframe:
                self._needs_keyframe = False
            decodable.append(not self._needs_keyframe)
        return decodable
