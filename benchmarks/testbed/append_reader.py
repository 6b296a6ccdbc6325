"""Runs the page script's reader of appended MP4 in the browser, on bytes that need not be playable there."""

import base64
import contextlib
import json
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from collector.media.appends import Append
from collector.recorder.browser.auto_attach import AutoAttacher
from collector.recorder.browser.chromium import BrowserOptions, launch
from collector.recorder.browser.devtools import DevTools
from collector.recorder.browser.workspace import Workspace

_FEED = """(data, cuts, withFrameHeaders, repeats) => {
  const wrap = () => {};
  SCRIPT
  const idle = { readIndex() {}, readMedia() {} };
  const reader = new IndexBoxReader(withFrameHeaders ? new FrameHeaderReader() : idle);
  const bytes = Uint8Array.fromBase64(data);
  const began = performance.now();
  let json;
  for (let count = 0; count < repeats; count++) {
    json = JSON.stringify([0, ...cuts].flatMap((start, at) => reader.feed(bytes.subarray(start, cuts[at]))));
  }
  return [json, (performance.now() - began) / 1000 / repeats];
}"""


class Forwarded(NamedTuple):
    """Holds the parts that the page script would report, as a JSON list in base64, and the time it took."""

    json: str
    page_s: float

    def appends(self, file: Path) -> list[Append]:
        """Writes the parts to `file`, as the collector does."""
        appends = []
        with file.open("wb") as output:
            for part in map(base64.b64decode, json.loads(self.json)):
                appends.append(Append(0.0, 0, "video/mp4", 0.0, file, output.tell(), len(part)))
                output.write(part)
        return appends


class AppendReader:
    """Feeds byte streams to the page script's reader, in a blank tab."""

    def __init__(self, devtools: DevTools) -> None:
        self._devtools = devtools
        self._tab = AutoAttacher(devtools, lambda session_id, target_type: None).tab_session_id
        folder = files("collector.recorder.page_script")
        script = "\n".join(folder.joinpath(name).read_text() for name in ("frame_headers.js", "appends.js"))
        self._feed = _FEED.replace("SCRIPT", script)

    def feed(
        self, data: bytes, cuts: Sequence[int] = (), *, frame_headers: bool = True, repeats: int = 1
    ) -> Forwarded:
        """Appends `data` in pieces that end at `cuts`. The time is the mean of `repeats` such runs."""
        arguments = json.dumps([base64.b64encode(data).decode(), sorted(cuts), frame_headers, repeats])
        answer = self._devtools.call(
            "Runtime.evaluate", self._tab, expression=f"({self._feed})(...{arguments})", returnByValue=True
        )
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["result"]["description"])
        return Forwarded(*answer["result"]["value"])


@contextlib.contextmanager
def append_reader() -> Iterator[AppendReader]:
    with Workspace() as workspace, launch(workspace, BrowserOptions(), with_driver=False) as browser:
        yield AppendReader(browser.devtools)
