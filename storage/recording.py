"""The raw facts of one measurement, from which every metric is derived.

`time_s` is always seconds since the browser was told to open the page. Recordings are stored, so a
field may be added here only with a default; any other change needs a new `format` and an upgrade.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from storage.imported import ImportedLog
from storage.lab import LabRun

Har = dict[str, Any]
TrackKind = Literal["video", "audio"]
PingMethod = Literal["icmp", "tcp"]
Delivery = Literal["mse", "hls", "progressive"]

RESULT_STEPS = ("result", "first_result")
# A ping with no reply by then is lost.
PING_TIMEOUT_S = 3.0
# Some players give a live stream a duration of 2**32 seconds in place of an infinite one.
ENDLESS_S = 1e8


@dataclass(frozen=True)
class Plan:
    """What to measure, and under which viewing conditions. `tags` describe the probe.

    With `inline`, the player stays where the page has it, and is not put in full screen.
    """

    url: str
    target: str
    probe: str
    seconds: float = 60.0
    timeout_s: float = 30.0
    display_width: int = 1920
    display_height: int = 1080
    device: Literal["pc", "mobile"] = "pc"
    player: str | None = None
    user_agent: str | None = None
    search: str | None = None
    tags: dict[str, str] = field(default_factory=dict)
    inline: bool = False


@dataclass(frozen=True)
class Fault:
    """Why a measurement broke off: `failed` is the service's fault, `invalid` the probe's."""

    status: Literal["failed", "invalid"]
    reason: str


@dataclass(frozen=True)
class ElementEvent:
    """A media element's event, or a periodic `tick`, with the element's state at that moment.

    `buffered_s` is what lies ahead up to the first hole, and `next_buffered_s` where media goes on after it.
    `downloading` is false while the browser has buffered enough of a file and leaves the rest unread.
    `area_px` is the element's size in the page's own layout, and `picture_px` the width and height that the
    picture covers on screen. An `error` event has the browser's message in `error`.
    """

    time_s: float
    type: str
    media_time_s: float
    buffered_s: float
    next_buffered_s: float | None
    paused: bool
    downloading: bool
    rate: float
    area_px: int
    ad: bool
    picture_px: tuple[int, int] | None = None
    error: str | None = None


class Frame(NamedTuple):
    """A frame on screen. `presented` counts frames shown so far, including any that raised no callback."""

    time_s: float
    media_time_s: float
    presented: int
    width: int
    height: int


@dataclass(frozen=True)
class Underflow:
    """The browser's own report that a stream had nothing to play, for lack of data or of decoding time."""

    start_s: float
    end_s: float | None
    lack_of_data: bool


@dataclass(frozen=True)
class Chunk:
    """A run of one track's samples that reached the browser at `time_s`, played or not.

    `bytes` counts samples only, without container overhead. `header` is a digest of the decoder
    configuration, and `rendition` changes whenever the player sets the track up anew.
    `longest_frame_s` is the longest time for which the media itself holds one picture; 0 means unknown.
    `ad` says that a manifest marks these samples as an ad.
    """

    time_s: float
    kind: TrackKind
    codec: str
    start_s: float
    duration_s: float
    bytes: int
    keyframe: bool
    header: str
    rendition: int = 0
    width: int = 0
    height: int = 0
    fps: float = 0.0
    longest_frame_s: float = 0.0
    ad: bool = False


@dataclass(frozen=True)
class Video:
    """One media element playing one source, or waiting for one.

    Attributes:
        unread: Why `chunks` may lack some of the media.
        is_player: The element has the browser's controls, or the recipe names it.
        appeared_s: When the element first became visible, with or without a source.
        live: What its manifest or its file says, or None where neither is known.
        open_ended_s: The last time at which its duration was endless, or grew.
        rendition_changes: How often the player turned to another video rendition of its manifest.
        from_timestamps: Its media came as MPEG-TS or FLV, which give no frame a duration.
        audio_decoded: Whether the browser decoded any sound.
    """

    element: int
    source: str | None
    duration_s: float | None
    events: tuple[ElementEvent, ...]
    frames: tuple[Frame, ...]
    muted: bool = False
    loop: bool = False
    delivery: Delivery | None = None
    underflows: tuple[Underflow, ...] = ()
    chunks: tuple[Chunk, ...] = ()
    has_audio: bool | None = None
    unread: str | None = None
    is_player: bool | None = None
    appeared_s: float | None = None
    live: bool | None = None
    open_ended_s: float | None = None
    rendition_changes: int | None = None
    from_timestamps: bool = False
    audio_decoded: bool | None = None


class PlayerError(NamedTuple):
    """An error that the JavaScript player on our own page reported."""

    time_s: float
    message: str


class Step(NamedTuple):
    """A click that landed on one of the recipe's controls."""

    time_s: float
    name: str


@dataclass(frozen=True)
class Ping:
    """One probe of the media host. `error` means that it could not be sent, which is not a loss."""

    time_s: float
    address: str
    method: PingMethod
    idle: bool
    outcome: Literal["reply", "lost", "error"]
    rtt_ms: float | None = None


class Load(NamedTuple):
    """How busy all of the probe's cores were since the previous sample."""

    time_s: float
    cpu_pct: float


@dataclass(frozen=True)
class Forecast:
    """The chance, as seen at `time_s`, that a stall or a drop in quality begins in the next 10 s."""

    time_s: int
    chance: float
    warned: bool


@dataclass(frozen=True)
class Predictions:
    """What an early-warning model said while the video played. `mos` has its 90% interval's ends after it."""

    model: str
    forecasts: tuple[Forecast, ...] = ()
    mos: tuple[float, float, float] | None = None


@dataclass(frozen=True)
class Recording:
    """Everything that was recorded of one session.

    Attributes:
        player: Set where our own page played the video.
        recipe: Set where the site's page played it.
        ended_s: When the collector stopped watching.
        wall: The words of a login wall or a bot check that stood on the page at the end.
        empty_replies_are_wall: The recipe says that this site stops robots by answering with no media.
    """

    id: str
    started_at: datetime
    plan: Plan
    collector: str
    har: Har
    fault: Fault | None = None
    browser: str | None = None
    driver: str | None = None
    player: str | None = None
    recipe: str | None = None
    title: str | None = None
    page_url: str | None = None
    viewport: tuple[int, int] | None = None
    videos: tuple[Video, ...] = ()
    steps: tuple[Step, ...] = ()
    pings: tuple[Ping, ...] = ()
    load: tuple[Load, ...] = ()
    imported: ImportedLog | None = None
    lab: LabRun | None = None
    outlook: Predictions | None = None
    ended_s: float | None = None
    player_errors: tuple[PlayerError, ...] = ()
    wall: str | None = None
    empty_replies_are_wall: bool = False
    format: Literal[1] = 1
