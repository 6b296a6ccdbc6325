"""Defines what an imported HAR says was downloaded. This is stored as `Recording.imported`.

A HAR (HTTP Archive) is a browser's log of requests. It has no player events, so playback is later estimated
from these downloads. As in `storage.recording`, a field may be added only with a default.
"""

from dataclasses import dataclass, field
from typing import Literal

MatchedBy = Literal["nothing", "master", "site", "manifest"]


@dataclass(frozen=True)
class ImportedTrack:
    """The video or the audio track in a download. What is not known is None.

    `kbps` is set only where it could be measured from the response's body.
    """

    codec: str | None = None
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    kbps: float | None = None


@dataclass(frozen=True, kw_only=True)
class Place:
    """Which part of which video a download holds. What is not known is None.

    Attributes:
        matched_by: What identified the download: its entry in a `manifest`, only its folder in a `master`
            playlist, a known `site`'s pattern of URLs, or `nothing`.
        kind: What it holds. A `header` is an initialisation segment or an index.
        video: A key that distinguishes the videos of one log.
        stream: A key that distinguishes the renditions of one video.
        ad: It is part of an ad.
        stitched: The ad lies on the timeline of the video that it interrupts.
        number: The segment's sequence number, which gives its position if `start_s` is unknown.
        offset_s: How far into its segment it starts, if it is only a part of one.
        start_s: Where it starts on the video's timeline.
        duration_s: How much media time it holds.
        by_share: Its times were estimated from its byte range's share of the file.
        whole_file: It is a single file that holds the whole video.
        video_duration_s: The length of the whole video.
        buffered_s: How much the player said that it had buffered when it made the request.
        muxed: Whether the audio comes in the same segments as the video.
        picture: Its video track.
        sound: Its audio track.
        live: It is a segment of a live stream.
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
    """One request for media.

    Attributes:
        entry: Its index among the entries of the recording's HAR.
        asked_s: When its video's manifest was first requested.
        bytes: The size of the response's body, if the log tells it.
        complete: It succeeded, and all of its bytes came.
        cancelled: The player aborted it, which it may also do after the last byte.
        transport_stream: The media is in MPEG-TS.
        place: Which part of which video it holds.
    """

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
    """What the user has said about the video, used for values that the log lacks.

    Attributes:
        seconds: How long the video was watched, in wall time from the first frame.
        segment_s: The duration of one segment.
        aspect: The picture's width divided by its height.
        audio_kbps: The bitrate of the audio that lies in the video's segments.
    """

    seconds: float | None = None
    segment_s: float | None = None
    fps: float | None = None
    aspect: float | None = None
    codec: str | None = None
    audio_kbps: float | None = None


@dataclass(frozen=True)
class Outage:
    """A time in which a live stream's playlist failed, stood still or restarted.

    Attributes:
        video: The `Place.video` whose playlist it was, or empty if that is unknown.
        start_s: When the playlist last had something new.
        end_s: When it had something new again or, if it never `recovered`, when it was last requested.
    """

    video: str
    start_s: float
    end_s: float
    recovered: bool


@dataclass(frozen=True)
class ImportedLog:
    """The media downloads of one visit to a page. A HAR may hold several visits.

    Attributes:
        exporter: The program that wrote the HAR.
        ended_s: When the visit's last request of any kind ended.
        left_s: When the next visit replaced this one.
        relayed: The indexes of the HAR entries that only repeat a service worker's own request.
        manifest_error: Why no segment was requested, if a manifest failed.
    """

    exporter: str | None
    ended_s: float
    requests: tuple[MediaRequest, ...]
    hints: Hints = field(default_factory=Hints)
    outages: tuple[Outage, ...] = ()
    left_s: float | None = None
    relayed: tuple[int, ...] = ()
    manifest_error: str | None = None
