"""Holds a track's samples in one form for all containers, and cuts them into chunks.

A sample is one coded video frame or audio frame. A chunk is a run of samples, as a recording stores it.
"""

import hashlib
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from collector.media.qp.quantisers import Quantisers
from storage.errors import QoelabError
from storage.recording import Chunk, TrackKind

ENCRYPTED = "the video is encrypted"

_NTSC_RATES = [rate * 1000 / 1001 for rate in (12, 15, 24, 30, 48, 60, 120)]
# A frame is regular if its duration is within this share of the median.
_REGULAR_TOLERANCE = 0.15
# Irregular frames are left out of the frame rate if regular ones fill this share of the time.
_MIN_REGULAR_SHARE = 0.85
# A frame rate within this share of a standard rate is rounded to that rate.
_STANDARD_RATE_TOLERANCE = 0.001
_ROUNDING_S = 1e-3
_MIN_CHUNK_S = 1e-6


class MediaError(QoelabError, ValueError):
    """The bytes are not media that we can read."""


@dataclass(frozen=True)
class TrackFormat:
    """Describes how a track is coded.

    Attributes:
        header: The `header_digest` of its decoder configuration.
        config: A video's decoder configuration, in the codec's own form.
        qp_unread: Why the container keeps its frames' headers from being read, if it does.
    """

    kind: TrackKind
    codec: str
    header: str
    width: int = 0
    height: int = 0
    config: bytes = b""
    qp_unread: str | None = None


@dataclass(frozen=True)
class Samples:
    """Holds the presentation times, durations, sizes and keyframe flags of samples, in decoding order.

    `epoch_offset_s`, added to a presentation time, gives the Unix time at which the source produced it.
    """

    format: TrackFormat
    times_s: NDArray[np.float64]
    durations_s: NDArray[np.float64]
    sizes: NDArray[np.int64]
    keyframes: NDArray[np.bool_]
    epoch_offset_s: float | None = None
    quantisers: Quantisers | None = None

    def shifted(self, offset_s: float) -> "Samples":
        """Returns the samples with `offset_s` added to their times."""
        epoch_offset_s = None if self.epoch_offset_s is None else self.epoch_offset_s - offset_s
        return replace(self, times_s=self.times_s + offset_s, epoch_offset_s=epoch_offset_s)

    def part(self, first: int, stop: int) -> "Samples":
        """Returns the samples from index `first` up to, but not including, `stop`."""
        run = slice(first, stop)
        return replace(
            self,
            times_s=self.times_s[run],
            durations_s=self.durations_s[run],
            sizes=self.sizes[run],
            keyframes=self.keyframes[run],
            quantisers=self.quantisers.part(run) if self.quantisers else None,
        )

    def chunks(self, time_s: float, every_s: float, rendition: int = 0) -> list[Chunk]:
        """Cuts the samples into chunks.

        Args:
            time_s: When the samples reached the browser.
            every_s: A new chunk begins at the first keyframe after the current chunk has lasted this long.
            rendition: The chunks' `Chunk.rendition`.
        """
        elapsed_s = np.concatenate(([0.0], np.cumsum(self.durations_s)))
        cuts = [0]
        for index in np.flatnonzero(self.keyframes).tolist():
            if elapsed_s[index] - elapsed_s[cuts[-1]] >= every_s - _ROUNDING_S:
                cuts.append(index)
        chunks = []
        for first, stop in pairwise([*cuts, len(self.sizes)]):
            duration_s = float(elapsed_s[stop] - elapsed_s[first])
            if duration_s > _MIN_CHUNK_S:
                chunks.append(self.part(first, stop)._as_chunk(time_s, duration_s, rendition))
        return chunks

    def _as_chunk(self, time_s: float, duration_s: float, rendition: int) -> Chunk:
        is_video = self.format.kind == "video"
        start_s = float(self.times_s.min())
        qp, qp_frames = self.quantisers.mean() if self.quantisers else (None, 0)
        return Chunk(
            time_s=time_s,
            kind=self.format.kind,
            codec=self.format.codec,
            start_s=round(start_s, 6),
            duration_s=round(duration_s, 6),
            bytes=int(self.sizes.sum()),
            keyframe=bool(self.keyframes[0]),
            header=self.format.header,
            rendition=rendition,
            width=self.format.width,
            height=self.format.height,
            fps=frame_rate(self.durations_s) if is_video else 0.0,
            longest_frame_s=round(float(self.durations_s.max()), 6) if is_video else 0.0,
            qp=qp,
            qp_frames=qp_frames,
            bit_depth=self.quantisers.bit_depth if self.quantisers else None,
            produced_epoch_s=None if self.epoch_offset_s is None else round(start_s + self.epoch_offset_s, 6),
        )


def header_digest(decoder_config: bytes) -> str:
    """Returns a short digest, by which two tracks' decoder configurations can be compared."""
    return hashlib.sha256(decoder_config).hexdigest()[:12]


def frame_rate(durations_s: NDArray[np.float64]) -> float:
    """Returns the rate of frames that have these durations.

    Muxers stretch a frame or two to close gaps, and round times to their clock. Neither changes the
    rate, so a few odd frames are left out, and a rate that is very near a standard one is rounded to it.
    """
    median_s = float(np.median(durations_s))
    regular_s = durations_s[np.abs(durations_s - median_s) <= _REGULAR_TOLERANCE * median_s]
    if median_s > 0 and regular_s.sum() >= _MIN_REGULAR_SHARE * durations_s.sum():
        durations_s = regular_s
    rate = 1 / float(durations_s.mean())
    nearest_half = round(rate * 2) / 2
    standard = min([nearest_half, *_NTSC_RATES], key=lambda candidate: abs(candidate - rate))
    if abs(standard - rate) <= _STANDARD_RATE_TOLERANCE * rate:
        rate = standard
    return round(rate, 3)
