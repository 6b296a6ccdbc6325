"""Injects the probe and keeps what it reports."""

from collections import defaultdict
from math import inf
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from collector.media.appends import Append
from collector.recorder.browser.devtools import DevTools, Message
from collector.recorder.capture.clock import SessionClock
from collector.recorder.page_script import reports
from collector.recorder.page_script.hidden_videos import adopt_hidden_videos
from collector.recorder.page_script.loading import Element, Loading
from collector.recorder.page_script.script import BINDING, worker_script
from storage.recording import PlayerError, Step


class Fingerprint(NamedTuple):
    """The size of one append to the media source at `source`, and a few short runs of its bytes."""

    time_s: float
    source: str
    buffer: int
    size: int
    marks: tuple[bytes, ...]


class PageLog:
    """`controls` says when each of the recipe's was last seen, and `changes` counts element events."""

    def __init__(self, devtools: DevTools, clock: SessionClock, script: str, folder: Path) -> None:
        self._devtools = devtools
        self._clock = clock
        self._script = script
        self._appended = folder / "appended"
        self._current: dict[tuple[str, int, int], Loading] = {}
        self._players = 0
        self.loadings: list[Loading] = []
        self.changes = 0
        self.appends: dict[str, list[Append]] = defaultdict(list)
        self.fingerprints: list[Fingerprint] = []
        self.page: reports.PageReport | None = None
        self.controls: dict[str, float] = {}
        self.steps: list[Step] = []
        self.bad_selector: str | None = None
        self.last_codec: reports.CodecReport | None = None
        self.key_systems: dict[str, bool] = {}
        self.player_errors: list[PlayerError] = []
        devtools.on("Runtime.bindingCalled", self._reported)
        devtools.on("Runtime.executionContextDestroyed", lambda e, s: self._gone(s, e["executionContextId"]))
        devtools.on("Runtime.executionContextsCleared", lambda event, session: self._gone(session))
        devtools.on("Target.detachedFromTarget", lambda event, parent: self._gone(event["sessionId"]))
        devtools.on("Media.playerCreated", self._player_created)

    def attach_document(self, session: str) -> None:
        self._bind(session)
        self._devtools.send("Page.addScriptToEvaluateOnNewDocument", session, source=self._script)

    def attach_worker(self, session: str) -> None:
        self._bind(session)
        self._devtools.send("Runtime.evaluate", session, expression=worker_script())

    def play(self, element: Element, *, after_consent: bool) -> None:
        self._call_as_viewer(element, f"__qoelab.play({element.index}, {int(after_consent)})")

    def enter_full_screen(self, element: Element) -> None:
        self._call_as_viewer(element, f"__qoelab.enterFullScreen({element.index})")

    def _call_as_viewer(self, element: Element, call: str) -> None:
        self._devtools.send(
            "Runtime.evaluate", element.session, expression=call, contextId=element.context, userGesture=True
        )

    def _bind(self, session: str) -> None:
        self._devtools.send("Runtime.enable", session)
        self._devtools.send("Runtime.addBinding", session, name=BINDING)

    def _gone(self, session: str, context: int | None = None) -> None:
        """A document that is left gets no chance to say so. The next may take over its context's id."""
        for key in [key for key in self._current if key[0] == session and context in (None, key[1])]:
            self._current.pop(key).take_away()
            self.changes += 1

    def _player_created(self, event: Message, session: str) -> None:
        self._players += 1
        if self._players > sum(loading.source is not None for loading in self.loadings):
            adopt_hidden_videos(self._devtools, session)

    def _reported(self, event: Message, session: str) -> None:
        try:
            report = reports.REPORT.validate_json(event["payload"])
        except ValidationError:
            return
        time_s = self._clock.from_epoch(report.time)
        match report:
            case reports.ElementReport():
                self._add_state((session, event["executionContextId"], report.element), report)
            case reports.AppendReport():
                self._add_append(report, time_s)
            case reports.BadAppendReport():
                for loading in self._current.values():
                    if loading.source == report.source:
                        loading.add_error(time_s, "a segment is corrupt: the browser could not parse it")
                        self.changes += 1
            case reports.PageReport():
                self.page = report
                self.controls.update(dict.fromkeys(report.controls, time_s))
            case reports.ControlsReport():
                self.controls.update(dict.fromkeys(report.controls, time_s))
            case reports.PressedReport():
                self.steps.append(Step(time_s, report.control))
            case reports.SelectorReport():
                self.bad_selector = report.selector
            case reports.CodecReport():
                self.last_codec = report
            case reports.DrmReport():
                self.key_systems[report.system] = self.key_systems.get(report.system) or report.granted
            case reports.PlayerReport():
                self.player_errors.append(PlayerError(time_s, report.error))

    def _add_state(self, key: tuple[str, int, int], report: reports.ElementReport) -> None:
        loading = self._current.get(key)
        if loading is None or (
            report.type == "loadstart" and (loading.has("loadstart") or loading.has("emptied"))
        ):
            element = (
                loading.element if loading else Element(len({each.element for each in self.loadings}), *key)
            )
            loading = self._current[key] = Loading(element)
            self.loadings.append(loading)
        elif loading.events[-1].type == "emptied":
            return
        elif loading.source is None and (report.source is not None or report.type == "loadstart"):
            loading.events.clear()  # its wait for a source is no part of its start-up
        loading.add(report, self._clock, self.page.zoom if self.page else 1.0)
        self.changes += 1

    def _add_append(self, report: reports.AppendReport, time_s: float) -> None:
        """Whole segments are kept on disk, since a long session brings gigabytes of them."""
        marks = tuple(report.marks)
        self.fingerprints.append(Fingerprint(time_s, report.source, report.buffer, report.size, marks))
        window_s = (report.window_start, inf if report.window_end is None else report.window_end)
        with self._appended.open("ab") as file:
            for part in report.parts:
                place = (self._appended, file.tell(), len(part))
                append = Append(time_s, report.buffer, report.type, report.offset, *place, window_s)
                self.appends[report.source].append(append)
                file.write(part)
