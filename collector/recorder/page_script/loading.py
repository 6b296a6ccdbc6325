"""A video element's attempt to play one source, as its reports come in."""

from dataclasses import dataclass, field, replace

from collector.recorder.capture.clock import SessionClock
from collector.recorder.page_script.reports import ElementReport
from storage.recording import ENDLESS_S, ElementEvent, Frame, Video

# A browser that cannot decode a file's picture plays its sound, and reports no error.
NO_PICTURE = "it plays sound but no picture"
# Players correct a duration by about this much as they load the media.
_DURATION_GROWTH_S = 0.5
_DURATION_SHRINKAGE_S = 3.0


@dataclass(frozen=True)
class Element:
    """`number` counts a visit's elements; the rest is where DevTools finds this one."""

    number: int
    session: str
    context: int
    index: int


@dataclass(eq=False)
class Loading:
    """`source` is None while the element has none, and empty where it plays an object."""

    element: Element
    source: str | None = None
    duration_s: float | None = None
    error: str | None = None
    muted: bool = False
    loop: bool = False
    is_player: bool = False
    has_metadata: bool = False
    has_grown: bool = False
    audio_decoded: bool = False
    appeared_s: float | None = None
    open_ended_s: float | None = None
    events: list[ElementEvent] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    _growth_s: float = 0.0

    def has(self, event_type: str) -> bool:
        return any(event.type == event_type for event in self.events)

    def add(self, report: ElementReport, clock: SessionClock, zoom: float) -> None:
        """Adds one report. `zoom` is the scale at which a phone draws a page that is wider than it."""
        time_s = clock.from_epoch(report.time)
        # An element that is given a new source describes that one even before it says `emptied`.
        if report.type != "emptied" and (report.has_metadata or not self.has_metadata):
            self.source = self.source if report.source is None else report.source
            self.muted, self.loop, self.is_player = report.muted, report.loop, report.is_player
            self.audio_decoded = self.audio_decoded or report.audio_decoded
            if report.has_metadata:
                self._note_duration(report.duration, time_s)
        if report.appeared is not None:
            self.appeared_s = clock.from_epoch(report.appeared)
        if report.error or report.type == "loadedmetadata":
            self.error = report.error
        if report.type == "tick" and report.media_time > 0 and not (report.has_picture or report.paused):
            self.error = NO_PICTURE if self.has("playing") else self.error
        self.frames += [Frame(clock.from_epoch(frame[0]), *frame[1:]) for frame in report.frames]
        self.events.append(
            ElementEvent(
                time_s=time_s,
                type=report.type,
                media_time_s=report.media_time,
                buffered_s=round(report.buffered, 3),
                next_buffered_s=report.next_buffered,
                paused=report.paused,
                downloading=report.downloading,
                rate=report.rate,
                area_px=report.area,
                ad=report.ad,
                picture_px=(round(report.picture[0] * zoom), round(report.picture[1] * zoom)),
                error=report.error if report.error and report.type == "error" else None,
            )
        )

    def _note_duration(self, duration_s: float | None, time_s: float) -> None:
        self.has_metadata = True
        if duration_s is None or duration_s >= ENDLESS_S:
            self.duration_s, self.open_ended_s = None, time_s
            return
        if self.duration_s is not None:
            self._growth_s += max(duration_s - self.duration_s, 0)
            if self._growth_s > _DURATION_GROWTH_S:
                self.open_ended_s, self.has_grown, self._growth_s = time_s, True, 0.0
            elif duration_s < self.duration_s - _DURATION_SHRINKAGE_S:
                return  # A player that gives up may declare the stream over, but the video is no shorter.
        self.duration_s = duration_s

    def add_error(self, time_s: float, message: str) -> None:
        """Adds a fatal error that the element itself may never get to report."""
        if self.events[-1].type != "emptied":
            self.error = message
            self.events.append(replace(self.events[-1], time_s=time_s, type="error", error=message))

    def take_away(self) -> None:
        if self.events[-1].type != "emptied":
            self.events.append(replace(self.events[-1], type="emptied", error=None))

    def video(self) -> Video:
        """What the page alone knows of it."""
        return Video(
            self.element.number,
            self.source,
            self.duration_s,
            tuple(self.events),
            tuple(self.frames),
            self.muted,
            self.loop,
            is_player=self.is_player,
            appeared_s=self.appeared_s,
            open_ended_s=self.open_ended_s,
            audio_decoded=self.audio_decoded,
        )
