"""The records that pass between the steps of the model, and the error for a bad document.

A document is one session's input to P.1203, in JSON. O.21 is audio quality, and O.22 video quality.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from scoring.p1203.series import Floats
from storage.errors import InputError

# A stall's position in media time and its length, in seconds. The one at position 0 is initial loading.
Stall = tuple[float, float]

_Value = TypeVar("_Value")


class DocumentError(InputError):
    """A document cannot be scored. The message names the field and its value."""


class AudioSegments(NamedTuple):
    """An audio track as columns, with an entry for each segment."""

    duration_s: Floats
    bitrate_kbps: Floats
    codec: Floats  # a position in audio.CODECS


class VideoSegments(NamedTuple):
    """A video track as columns, with an entry for each segment that holds at least one frame."""

    duration_s: Floats
    bitrate_kbps: Floats
    fps: Floats
    coded_pixels: Floats
    display_pixels: Floats
    codec: Floats  # a position in video.CODECS
    # Neighbouring segments to which the document gives the same `representation` share a number here, and
    # their bitrates are averaged together. A segment without that key has a number of its own.
    run: Floats


@dataclass(frozen=True)
class VideoFacts:
    """What a document says of its video besides the columns of `VideoSegments`.

    Attributes:
        codecs: For each codec that occurs, the one that it is scored as.
        assumed_display: The size that was assumed because a segment had none.
        has_frame_data: Whether a segment lists its frames.
        entries: The document's own list of segments.
        positions: Where each of the `VideoSegments` is in that list.
    """

    codecs: Mapping[str, str] = field(default_factory=dict)
    assumed_display: str | None = None
    has_frame_data: bool = False
    entries: Sequence[Mapping[str, Any]] = ()
    positions: Sequence[int] = ()

    def read_each(self, read: Callable[[Mapping[str, Any]], _Value]) -> list[_Value]:
        """Returns `read(segment)` for each of the `VideoSegments`, to get keys that Mode 0 does not use."""
        values = []
        for position in self.positions:
            try:
                values.append(read(self.entries[position]))
            except DocumentError as error:
                raise DocumentError(f"I13.segments[{position}].{error}") from None
        return values


@dataclass(frozen=True)
class ParsedDocument:
    """A document that has passed its checks.

    Attributes:
        audio: The segments, or the O.21 of each second if the document gave that. Empty without audio.
        video: The segments, or the O.22 of each second if the document gave that.
        video_facts: What else the segments say.
        stalls: In order of position. Stalls of length 0 are left out.
        handheld: Whether the device is a phone or a tablet.
        stated_s: The length of the longer track, by the durations that the document states.
        assumptions: A sentence for each thing that had to be assumed about the device or the audio.
    """

    audio: AudioSegments | Floats
    video: VideoSegments | Floats
    video_facts: VideoFacts
    stalls: list[Stall]
    handheld: bool
    stated_s: float
    assumptions: tuple[str, ...]

    def video_segments(self, needed_by: str) -> VideoSegments:
        """Returns the video's segments, or raises a DocumentError if the document gave O.22 instead."""
        if not isinstance(self.video, VideoSegments):
            raise DocumentError(f"{needed_by} needs I13.segments, but the input gives only O22")
        return self.video


class SecondScores(NamedTuple):
    """The audio and video quality of each second, and the stalls, which P.1203.3 combines into one MOS.

    `o21` is empty without audio. No stall lies after the last scored second.
    """

    o21: Floats
    o22: Floats
    stalls: list[Stall]

    @property
    def seconds(self) -> int:
        """The number of samples in the shorter track, which the equations call T."""
        return min(len(self.o21), len(self.o22)) if len(self.o21) else len(self.o22)
