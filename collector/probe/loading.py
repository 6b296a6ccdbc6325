"""A video element's attempt to play one source, as its reports come in."""

from dataclasses import dataclass, field, replace

from collector.capture.clock import Clock
from collector.probe.reports import ElementReport
from storage.recording import ElementEvent, Frame, Video

# A browser that cannot decode a file's picture plays its sound, and reports no error.
NO_PICTURE = "it plays sound but no picture"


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
    events: list[ElementEvent] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)

    def has(self, event_type: str) -> bool:
        return any(event.type == event_type for event in self.events)

    def add(self, report: ElementReport, clock: Clock) -> None:
        if report.type != "emptied":  # by then the element describes its next source
            self.source = self.source if report.source is None else report.source
            self.duration_s, self.muted, self.loop = report.duration, report.muted, report.loop
        if report.error or report.type == "loadedmetadata":
            self.error = report.error
        if report.type == "tick" and report.media_time > 0 and not (report.has_picture or report.paused):
            self.error = NO_PICTURE if self.has("playing") else self.error
        self.frames += [Frame(clock.from_epoch(frame[0]), *frame[1:]) for frame in report.frames]
        self.events.append(
            ElementEvent(
                time_s=clock.from_epoch(report.time),
                type=report.type,
                media_time_s=report.media_time,
                buffered_s=round(report.buffered, 3),
                next_buffered_s=report.next_buffered,
                paused=report.paused,
                downloading=report.downloading,
                rate=report.rate,
                area_px=report.area,
                ad=report.ad,
            )
        )

    def take_away(self) -> None:
        if self.events[-1].type != "emptied":
            self.events.append(replace(self.events[-1], type="emptied"))

    def video(self) -> Video:
        """What the page alone knows of it, with the source not yet redacted."""
        events, frames = tuple(self.events), tuple(self.frames)
        return Video(self.element.number, self.source, self.duration_s, events, frames, self.muted, self.loop)
