"""Looks for a "wall" on the page: a login prompt or a bot check. It only reads, and never gets past one."""

import contextlib
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from collector.recorder.browser.devtools import DevTools, Message

_ANSWER_TIMEOUT_S = 1.0
# The video's start is not held up for longer than this by a frame that is slow to answer.
_QUICK_ANSWER_TIMEOUT_S = 0.15
_SCAN_INTERVAL_S = 1.0


class _Wall(BaseModel):
    """Gives a wall's text, and whether it covers a player. It comes from a page, so it is validated."""

    words: str = Field(max_length=300)
    covers: bool


_WALLS = TypeAdapter(list[_Wall])


class _FrameContext(NamedTuple):
    session_id: str
    context_id: int


@dataclass
class _Scan:
    """Collects the walls of all frames at one moment, as their answers come in."""

    started_s: float
    pending_frames: int
    walls: list[_Wall] = field(default_factory=list)


class WallFinder:
    """Asks the page script in every frame for the walls that the recipe's selectors find there."""

    def __init__(self, devtools: DevTools) -> None:
        self._devtools = devtools
        self._frames: list[_FrameContext] = []
        self._latest_scan: _Scan | None = None
        self._scan_while_playing: _Scan | None = None
        devtools.on("Runtime.executionContextCreated", self._on_context_created)

    def may_cover_video(self, now_s: float) -> bool:
        """Returns whether a wall covers the video, or a scan is still pending. It does not block.

        A covered video is neither started nor put in full screen, since either would bypass the wall.
        """
        if self._latest_scan is None or now_s - self._latest_scan.started_s > _SCAN_INTERVAL_S:
            self._latest_scan = self._start_scan(now_s)
        scan = self._latest_scan
        undecided = scan.pending_frames > 0 and now_s - scan.started_s < _QUICK_ANSWER_TIMEOUT_S
        return undecided or any(wall.covers for wall in scan.walls)

    def note_harmless_walls(self, now_s: float) -> None:
        """Notes, once, the walls that show while the video plays, since they evidently do not block it."""
        if self._scan_while_playing is None:
            self._scan_while_playing = self._start_scan(now_s)

    def find(self, now_s: float, *, playing: bool) -> str | None:
        """Returns the text of a wall that covers the video, or of a new wall if the video is not playing."""
        scan = self._start_scan(now_s)
        self._devtools.pump_until(lambda: not scan.pending_frames, _ANSWER_TIMEOUT_S)
        harmless_walls = self._scan_while_playing.walls if self._scan_while_playing else []
        harmless_words = {wall.words for wall in harmless_walls}
        for wall in scan.walls:
            if wall.covers or (not playing and wall.words not in harmless_words):
                return wall.words or "it has no words"
        return None

    def _start_scan(self, now_s: float) -> _Scan:
        scan = _Scan(now_s, pending_frames=len(self._frames))
        for frame in self._frames:
            self._devtools.send(
                "Runtime.evaluate",
                frame.session_id,
                partial(self._on_answer, scan, frame),
                contextId=frame.context_id,
                expression="__qoelab.walls()",
                returnByValue=True,
                awaitPromise=True,
            )
        return scan

    def _on_answer(self, scan: _Scan, frame: _FrameContext, answer: Message | None) -> None:
        scan.pending_frames -= 1
        if answer:
            with contextlib.suppress(ValidationError):
                scan.walls += _WALLS.validate_python(answer["result"].get("value"))
        elif frame in self._frames:  # The browser refused, so the frame is gone.
            self._frames.remove(frame)

    def _on_context_created(self, event: Message, session_id: str) -> None:
        context = event["context"]
        # A frame's default context is the one in which the page's scripts, and ours, run.
        if context.get("auxData", {}).get("isDefault"):
            self._frames.append(_FrameContext(session_id, context["id"]))
