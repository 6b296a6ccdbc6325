"""Ground truth from pixels: a second DevTools connection films the tab and reads the frames' barcodes."""

import base64
import contextlib
import threading
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av

from benchmarks.testbed import barcode
from benchmarks.testbed.clips import CLIPS, Clip
from collector.browser.devtools import DevTools, Message
from collector.errors import ProbeError


class Sighting(NamedTuple):
    time: float
    clip: Clip
    frame: int


class Freeze(NamedTuple):
    media_time_s: float
    duration_s: float


class Film:
    def __init__(self) -> None:
        self.shots: list[tuple[float, str]] = []

    def sightings(self) -> list[Sighting]:
        """When each frame first appeared."""
        decoder = av.CodecContext.create("mjpeg", "r")
        seen: list[Sighting] = []
        for time, jpeg in sorted(self.shots):
            picture = decoder.decode(av.Packet(base64.b64decode(jpeg)))[0]
            code = barcode.read(picture.to_ndarray(format="gray").astype("uint8"))
            if code and code[0] in CLIPS and (not seen or (CLIPS[code[0]], code[1]) != seen[-1][1:]):
                seen.append(Sighting(time, CLIPS[code[0]], code[1]))
        # A player may show the stream's first frame before it seeks to where it starts.
        return seen[1:] if len(seen) > 1 and seen[1].frame - seen[0].frame > seen[0].clip.fps else seen


def motion_start(seen: list[Sighting]) -> float:
    """When the first frame would have appeared, going by the fourth; a player may skip a few after it."""
    return seen[3].time - float((seen[3].frame - seen[1].frame + 1) / seen[3].clip.fps)


def freezes(seen: list[Sighting], longer_than_s: float = 0.3) -> list[Freeze]:
    """Pauses and seeks are freezes too. One or two frames between two freezes do not make them two."""
    found: list[Freeze] = []
    last_index = -3
    for index, (this, following) in enumerate(pairwise(seen[3:])):
        if following.time - this.time > longer_than_s:
            freeze = Freeze(
                float((this.frame + 1) / this.clip.fps), following.time - this.time - float(1 / this.clip.fps)
            )
            if index - last_index <= 2:
                freeze = Freeze(found[-1].media_time_s, found.pop().duration_s + freeze.duration_s)
            found.append(freeze)
            last_index = index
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
            film.shots.append((event["metadata"]["timestamp"], event["data"]))

        devtools.on("Page.screencastFrame", shot)
        devtools.call("Page.enable", session)
        devtools.call("Page.startScreencast", session, format="jpeg", quality=50, maxWidth=320, maxHeight=180)
        while not done.is_set():
            devtools.pump(0.1)
