"""What an imported HAR says was downloaded. As in a recording, a new field needs a default."""

from dataclasses import dataclass, field
from typing import Literal

MatchedBy = Literal["nothing", "master", "site", "manifest"]


@dataclass(frozen=True)
class ImportedTrack:
    """The picture or the sound in a download. `kbps` is measured from its body, or else None."""

    codec: str | None = None
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    kbps: float | None = None


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where a download lies in which video. What nothing told is None.

    `video` tells the videos of one log apart, and `stream` their renditions. A `stitched` ad lies on its
    video's timeline. A segment without `start_s` is placed by its `number`, and a part of one lies `offset_s`
    into it. `by_share` marks times that were taken from a byte range's share of its file. `muxed` says
    whether sound comes with the picture, and `buffered_s` is what the player said it had when it asked.
    `live` marks a segment of a live stream.
    """

    matched_by: MatchedBy = "nothing"
    kind: Literal["video", "audio", "header", "other"] | None = None
    video: str = ""
    stream: str = ""
    ad: bool = False
    stitched: bool = False
    number: int | None = None
    offset_s: float = 0.0
    start_s: float | None = None
    duration_s: float | None = None
    by_share: bool = False
    whole_file: bool = False
    video_duration_s: float | None = None
    buffered_s: float | None = None
    muxed: bool | None = None
    picture: ImportedTrack = field(default_factory=ImportedTrack)
    sound: ImportedTrack = field(default_factory=ImportedTrack)
    live: bool = False


@dataclass(frozen=True, kw_only=True)
class MediaRequest:
    """`entry` indexes the recording's HAR. `asked_s` is when its video's manifest was first requested."""

    entry: int
    started_s: float
    ended_s: float
    asked_s: float
    bytes: int | None
    complete: bool
    cancelled: bool
    transport_stream: bool
    place: Place


@dataclass(frozen=True)
class Hints:
    """What the user says, for where the log is silent. `seconds` is wall time from the first frame."""

    seconds: float | None = None
    segment_s: float | None = None
    fps: float | None = None
    aspect: float | None = None
    codec: str | None = None
    audio_kbps: float | None = None


@dataclass(frozen=True)
class Outage:
    """A time in which a live stream's playlist failed, stood still or restarted.

    It starts when the playlist last had something new. It ends when it had again, or, if it never
    `recovered`, with the last request for it. `video` is empty where it is unknown whose playlist it was.
    """

    video: str
    start_s: float
    end_s: float
    recovered: bool


@dataclass(frozen=True)
class ImportedLog:
    """One visit in a HAR.

    `ended_s` is when its last request of any kind ended, and `left_s` when the next visit took its place.
    `relayed` lists the entries that only repeat a service worker's own request. `manifest_error` says
    why no segment was requested, where a manifest failed.
    """

    exporter: str | None
    ended_s: float
    requests: tuple[MediaRequest, ...]
    hints: Hints = field(default_factory=Hints)
    outages: tuple[Outage, ...] = ()
    left_s: float | None = None
    relayed: tuple[int, ...] = ()
    manifest_error: str | None = None
