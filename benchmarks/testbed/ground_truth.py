"""Ground truth from pixels: a second DevTools connection films the tab and reads the frames' barcodes."""

import base64
import contextlib
import threading
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av

from benchmarks.testbed import barcode
from benchmarks.testbed.clips import CLIPS, Clip
from collector.errors import ProbeError
from collector.recorder.browser.devtools import DevTools, Message

# With fewer frames than this, the picture has not begun to move.
MIN_SIGHTINGS = 4


class Shot(NamedTuple):
    """A screenshot as base64, with the times at which the browser took it and we received it."""

    time: float
    received: float
    jpeg: str


class Sighting(NamedTuple):
    """A frame's first appearance. `scale` is the share of the tab's width that it covered."""

    time: float
    clip: Clip
    frame: int
    scale: float = 1.0


class Freeze(NamedTuple):
    """A standstill of the picture, which began at `time`, when the next frame was due."""

    media_time_s: float
    duration_s: float
    time: float


class Film:
    """The screenshots of a tab. `ended` is when the browser closed or the filming stopped."""

    def __init__(self) -> None:
        self.shots: list[Shot] = []
        self.ended: float | None = None

    def max_lag_s(self, start: float, end: float) -> float:
        """Return the longest time that a screenshot between `start` and `end` took to reach us."""
        return max((shot.received - shot.time for shot in self.shots if start <= shot.time < end), default=0)

    def sightings(self, scales: Sequence[float] = (1.0,)) -> list[Sighting]:
        """List when each frame first appeared, at the tab's top left and at one of `scales` of its size."""
        decoder = av.CodecContext.create("mjpeg", "r")
        seen: list[Sighting] = []
        for shot in sorted(self.shots):
            picture = decoder.decode(av.Packet(base64.b64decode(shot.jpeg)))[0]
            sighting = _read(shot.time, picture.to_ndarray(format="gray").astype("uint8"), scales)
            if sighting and (not seen or (sighting.clip, sighting.frame) != (seen[-1].clip, seen[-1].frame)):
                seen.append(sighting)
        # A player may show the stream's first frame before it seeks to where it starts.
        return seen[1:] if len(seen) > 1 and seen[1].frame - seen[0].frame > seen[0].clip.fps else seen


def _read(taken: float, luma: barcode.Luma, scales: Sequence[float]) -> Sighting | None:
    for scale in scales:
        code = barcode.read(luma, scale)
        if code and code[0] in CLIPS:
            return Sighting(taken, CLIPS[code[0]], code[1], scale)
    return None


def motion_start(seen: list[Sighting]) -> float:
    """When the first frame would have appeared, going by the fourth; a player may skip a few after it."""
    return seen[3].time - float((seen[3].frame - seen[1].frame + 1) / seen[3].clip.fps)


def freezes(seen: list[Sighting], longer_than_s: float = 0.3) -> list[Freeze]:
    """Pauses and seeks are freezes too. One or two frames between two freezes do not make them two."""
    found: list[Freeze] = []
    last_index, restarted = -3, False
    for index, (this, following) in enumerate(pairwise(seen[3:])):
        # The first frame after a freeze may stand for a moment longer, until the sound restarts.
        restarts = (
            index - last_index == 1 and following.time - this.time > 1 / this.clip.fps and not restarted
        )
        if restarts or following.time - this.time > longer_than_s:
            frame_s = float(1 / this.clip.fps)
            due = this.time + frame_s
            freeze = Freeze((this.frame + 1) * frame_s, following.time - due, due)
            if index - last_index <= 2:
                earlier = found.pop()
                freeze = earlier._replace(duration_s=earlier.duration_s + freeze.duration_s)
            found.append(freeze)
            last_index, restarted = index, following.time - this.time <= longer_than_s
    return found


@contextlib.contextmanager
def filming(temporary_folder: Path) -> Iterator[Film]:
    """Films the browser whose profile appears under `temporary_folder`."""
    film = Film()
    done = threading.Event()

    def run() -> None:
        while not done.wait(0.01):
            for file in temporary_folder.glob("qoelab-*/profile/DevToolsActivePort"):
                with contextlib.suppress(ProbeError, OSError, ValueError, StopIteration):
                    port, path = file.read_text().split()
                    _film(f"ws://127.0.0.1:{port}{path}", film, done)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield film
    finally:
        done.set()
        thread.join()


def _film(address: str, film: Film, done: threading.Event) -> None:
    with contextlib.closing(DevTools(address)) as devtools:
        tab = next(t for t in devtools.call("Target.getTargets")["targetInfos"] if t["type"] == "page")
        session = devtools.call("Target.attachToTarget", targetId=tab["targetId"], flatten=True)["sessionId"]

        def shot(event: Message, session: str) -> None:
            devtools.send("Page.screencastFrameAck", session, sessionId=event["sessionId"])
            film.shots.append(Shot(event["metadata"]["timestamp"], time.time(), event["data"]))

        devtools.on("Page.screencastFrame", shot)
        devtools.call("Page.enable", session)
        devtools.call("Page.startScreencast", session, format="jpeg", quality=50, maxWidth=320, maxHeight=180)
        try:
            while not done.is_set():
                devtools.pump(0.1)
        finally:
            film.ended = time.time()
