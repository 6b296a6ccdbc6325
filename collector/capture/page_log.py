"""Injects `probe.js` and keeps what it reports."""

from collections import defaultdict
from dataclasses import dataclass, field
from importlib.resources import files

from pydantic import ValidationError

from collector.browser.devtools import DevTools, Message
from collector.capture.clock import Clock
from collector.capture.reports import (
    REPORT,
    AppendReport,
    CodecReport,
    ElementReport,
    PageReport,
    PlayerReport,
)
from storage.recording import ElementEvent, Frame

_BINDING = "__qoelabReport"
_PROBE = files(__package__).joinpath("probe.js").read_text(encoding="utf-8")


@dataclass(eq=False)
class Loading:
    """One element's attempt to play one source, from `loadstart` until the source is taken away."""

    element: "Element"
    source: str = ""
    duration_s: float | None = None
    error: str | None = None
    events: list[ElementEvent] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)

    def first(self, *types: str) -> ElementEvent | None:
        return next((event for event in self.events if event.type in types), None)


@dataclass(eq=False)
class Element:
    number: int
    session: str
    context: int
    index: int
    area_px: int = 0
    loadings: list[Loading] = field(default_factory=list)


class PageLog:
    def __init__(self, devtools: DevTools, clock: Clock) -> None:
        self._devtools = devtools
        self._clock = clock
        self.elements: dict[tuple[str, int, int], Element] = {}
        self.appends: dict[str, list[AppendReport]] = defaultdict(list)
        self.page: PageReport | None = None
        self.last_codec: CodecReport | None = None
        self.player_error: str | None = None
        devtools.on("Runtime.bindingCalled", self._reported)
        devtools.on("Runtime.executionContextCreated", self._document_created)

    def attach(self, session: str) -> None:
        self._devtools.send("Runtime.enable", session)
        self._devtools.send("Runtime.addBinding", session, name=_BINDING)
        self._devtools.send("Page.addScriptToEvaluateOnNewDocument", session, source=_PROBE)

    def play(self, element: Element) -> None:
        self._devtools.send(
            "Runtime.evaluate",
            element.session,
            expression=f"__qoelab.play({element.index})",
            contextId=element.context,
            userGesture=True,
        )

    def _document_created(self, event: Message, session: str) -> None:
        """A frame that moves to another process starts its context ids afresh."""
        reused = (session, event["context"]["id"])
        for key in [key for key in self.elements if key[:2] == reused]:
            element = self.elements.pop(key)
            self.elements["", 0, element.number] = element

    def _reported(self, event: Message, session: str) -> None:
        if event["name"] != _BINDING:
            return
        try:
            report = REPORT.validate_json(event["payload"])
        except ValidationError:
            return
        match report:
            case ElementReport():
                key = (session, event["executionContextId"], report.element)
                self._add(self.elements.setdefault(key, Element(len(self.elements), *key)), report)
            case AppendReport():
                self.appends[report.source].append(report)
            case PageReport():
                self.page = report
            case CodecReport():
                self.last_codec = report
            case PlayerReport():
                self.player_error = report.error

    def _add(self, element: Element, report: ElementReport) -> None:
        if report.type == "loadstart" or (report.source and not element.loadings):
            element.loadings.append(Loading(element))
        if not element.loadings:
            return
        loading = element.loadings[-1]
        if loading.events and loading.events[-1].type == "emptied":
            return
        if report.type != "emptied":  # by then the element describes its next source
            element.area_px = max(element.area_px, report.area)
            loading.source = report.source or loading.source
            loading.duration_s = report.duration
        if report.error or report.type == "loadedmetadata":
            loading.error = report.error
        loading.frames += [Frame(self._clock.from_epoch(frame[0]), *frame[1:]) for frame in report.frames]
        loading.events.append(
            ElementEvent(
                time_s=self._clock.from_epoch(report.time),
                type=report.type,
                media_time_s=report.media_time,
                buffered_s=round(report.buffered, 3),
                paused=report.paused,
                downloading=report.downloading,
                rate=report.rate,
                area_px=report.area,
                dropped_frames=report.dropped,
            )
        )
