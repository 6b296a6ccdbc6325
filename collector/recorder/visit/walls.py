"""Looks for a login wall or a bot check on the page. It only reads: nothing here tries to get past one."""

import contextlib
from dataclasses import dataclass, field

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from collector.recorder.browser.devtools import DevTools, Message

_ANSWER_TIMEOUT_S = 1.0
# The video's start is not held up for longer than this by a frame that is slow to answer.
_QUICK_ANSWER_S = 0.15
_ASK_AGAIN_S = 1.0


class _Wall(BaseModel):
    """A page that we do not control gives this answer, so it is validated."""

    words: str = Field(max_length=300)
    covers: bool


_WALLS = TypeAdapter(list[_Wall])


@dataclass
class _Survey:
    """The answers to one question, which come in frame by frame."""

    asked_s: float
    awaited: int = 0
    walls: list[_Wall] = field(default_factory=list)


class WallFinder:
    """Asks every frame for the words of the walls that the recipe's selectors find in it."""

    def __init__(self, devtools: DevTools) -> None:
        self._devtools = devtools
        self._frames: list[tuple[str, int]] = []
        self._latest: _Survey | None = None
        self._while_playing: _Survey | None = None
        devtools.on("Runtime.executionContextCreated", self._created)

    def may_cover_the_video(self, now_s: float) -> bool:
        """Whether a wall lies over the video, or the page has yet to say. It never waits for the answer.

        Such a video is neither started nor put in full screen, since either would get round the wall.
        """
        if self._latest is None or now_s - self._latest.asked_s > _ASK_AGAIN_S:
            self._latest = self._ask(now_s)
        undecided = self._latest.awaited > 0 and now_s - self._latest.asked_s < _QUICK_ANSWER_S
        return undecided or any(wall.covers for wall in self._latest.walls)

    def note_harmless(self, now_s: float) -> None:
        """Notes the words that show while the video plays, since those did not stop it."""
        if self._while_playing is None:
            self._while_playing = self._ask(now_s)

    def find(self, now_s: float, *, playing: bool) -> str | None:
        """Returns the words of a wall that lies over the video, or that came up as it failed to play."""
        survey = self._ask(now_s)
        self._devtools.pump_until(lambda: not survey.awaited, _ANSWER_TIMEOUT_S)
        harmless = {wall.words for wall in self._while_playing.walls} if self._while_playing else set()
        for wall in survey.walls:
            if wall.covers or not (playing or wall.words in harmless):
                return wall.words or "it has no words"
        return None

    def _ask(self, now_s: float) -> _Survey:
        survey = _Survey(now_s, len(self._frames))
        for frame in list(self._frames):

            def answered(result: Message | None, frame: tuple[str, int] = frame) -> None:
                survey.awaited -= 1
                if result is None and frame in self._frames:  # The frame is gone.
                    self._frames.remove(frame)
                with contextlib.suppress(ValidationError):
                    survey.walls += _WALLS.validate_python(result["result"].get("value") if result else None)

            question = {"expression": "__qoelab.walls()", "returnByValue": True, "awaitPromise": True}
            self._devtools.send("Runtime.evaluate", frame[0], answered, contextId=frame[1], **question)
        return survey

    def _created(self, event: Message, session: str) -> None:
        context = event["context"]
        if context.get("auxData", {}).get("isDefault"):
            self._frames.append((session, context["id"]))
