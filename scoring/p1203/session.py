"""A session as the model sees it, after its document has been checked."""

from dataclasses import dataclass
from typing import NamedTuple

from scoring.p1203.series import Floats
from storage.errors import InputError

Stall = tuple[float, float]  # position in media time and length, in seconds


class DocumentError(InputError):
    """A document cannot be scored. The message names the field and its value."""


class AudioSegments(NamedTuple):
    """Columns with an entry per segment."""

    duration_s: Floats
    bitrate_kbps: Floats
    codec: Floats  # a position in audio.CODECS


class VideoSegments(NamedTuple):
    """Columns with an entry per segment that holds a frame."""

    duration_s: Floats
    bitrate_kbps: Floats
    fps: Floats
    coded_pixels: Floats
    display_pixels: Floats
    codec: Floats  # a position in video.CODECS
    run: Floats  # counts up where the representation changes, or none is named


@dataclass(frozen=True)
class ParsedDocument:
    """Each track is segments, or scores given per second. No audio is an empty array of scores."""

    audio: AudioSegments | Floats
    video: VideoSegments | Floats
    stalls: list[Stall]  # by position, none of length 0
    handheld: bool
    stated_s: float  # the longer track's total
    assumptions: tuple[str, ...]


class SecondScores(NamedTuple):
    """What the integration takes: both tracks' scores per second, and stalls at positions up to T."""

    o21: Floats
    o22: Floats
    stalls: list[Stall]

    @property
    def seconds(self) -> int:
        """T, the shorter track's sample count."""
        return min(len(self.o21), len(self.o22)) if len(self.o21) else len(self.o22)
