"""A track's samples as any container gives them, and cutting them into chunks."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from storage.errors import QoelabError
from storage.recording import Chunk, TrackKind

_NTSC_RATES = [rate * 1000 / 1001 for rate in (12, 15, 24, 30, 48, 60, 120)]


class MediaError(QoelabError, ValueError):
    """The bytes are not media that we can read."""


@dataclass(frozen=True)
class Format:
    kind: TrackKind
    codec: str
    header: str
    width: int = 0
    height: int = 0


@dataclass(frozen=True)
class Samples:
    """Presentation times, durations, sizes and keyframe flags, in decoding order."""

    format: Format
    times_s: NDArray[np.float64]
    durations_s: NDArray[np.float64]
    sizes: NDArray[np.int64]
    keyframes: NDArray[np.bool_]

    def shifted(self, offset_s: float) -> "Samples":
        return replace(self, times_s=self.times_s + offset_s)

    def part(self, first: int, stop: int) -> "Samples":
        run = slice(first, stop)
        return Samples(
            self.format, self.times_s[run], self.durations_s[run], self.sizes[run], self.keyframes[run]
        )

    def chunks(self, time_s: float, every_s: float, offset_s: float = 0.0, rendition: int = 0) -> list[Chunk]:
        """Cuts at the first keyframe after each `every_s` seconds."""
        elapsed = np.concatenate(([0.0], np.cumsum(self.durations_s)))
        cuts = [0]
        for index in np.flatnonzero(self.keyframes).tolist():
            if elapsed[index] - elapsed[cuts[-1]] >= every_s - 1e-3:
                cuts.append(index)
        is_video = self.format.kind == "video"
        return [
            Chunk(
                time_s=time_s,
                kind=self.format.kind,
                codec=self.format.codec,
                start_s=round(float(self.times_s[first:stop].min()) + offset_s, 6),
                duration_s=round(float(elapsed[stop] - elapsed[first]), 6),
                bytes=int(self.sizes[first:stop].sum()),
                keyframe=bool(self.keyframes[first]),
                header=self.format.header,
                rendition=rendition,
                width=self.format.width,
                height=self.format.height,
                fps=frame_rate(self.durations_s[first:stop]) if is_video else 0.0,
                longest_frame_s=round(float(self.durations_s[first:stop].max()), 6) if is_video else 0.0,
            )
            for first, stop in zip(cuts, [*cuts[1:], len(self.sizes)], strict=True)
            if elapsed[stop] - elapsed[first] > 1e-6
        ]


def frame_rate(durations_s: NDArray[np.float64]) -> float:
    """The rate of frames with these durations.

    Muxers stretch a frame or two to close gaps, and round times to their clock. Neither changes the
    rate, so a few odd frames are left out, and a rate within 0.1% of a standard one is that one.
    """
    typical = float(np.median(durations_s))
    regular = durations_s[np.abs(durations_s - typical) <= 0.15 * typical]
    steady = typical > 0 and regular.sum() >= 0.85 * durations_s.sum()
    rate = 1 / float((regular if steady else durations_s).mean())
    standard = min([round(rate * 2) / 2, *_NTSC_RATES], key=lambda candidate: abs(candidate - rate))
    return round(standard if abs(standard - rate) <= 0.001 * rate else rate, 3)
