"""What we take the browser to have kept of a stream, against the ranges that it says it has buffered."""

import base64
import json

import pytest

from benchmarks.testbed.clips import HIGH, VP9
from benchmarks.testbed.packaging import package
from collector.media.appends import Append, appended_chunks
from collector.recorder.browser.auto_attach import AutoAttacher
from collector.recorder.browser.chromium import BrowserOptions, launch
from collector.recorder.browser.workspace import Workspace

BUFFERED = """async (type, data, offset, [start, end]) => {
  const source = new MediaSource();
  window.video = document.createElement("video");
  video.src = URL.createObjectURL(source);
  await new Promise((resolve) => (source.onsourceopen = resolve));
  const buffer = source.addSourceBuffer(type);
  Object.assign(buffer, { timestampOffset: offset, appendWindowEnd: end, appendWindowStart: start });
  buffer.appendBuffer(Uint8Array.fromBase64(data));
  await new Promise((resolve) => (buffer.onupdateend = resolve));
  return [buffer.buffered.start(0), buffer.buffered.end(0)];
}"""


@pytest.fixture(scope="module")
def buffered():
    with Workspace() as workspace, launch(workspace, BrowserOptions(), with_driver=False) as browser:
        tab = AutoAttacher(browser.devtools, lambda session_id, target_type: None).tab_session_id

        def ask(*arguments):
            call = f"({BUFFERED})(...{json.dumps(arguments)})"
            answer = browser.devtools.call(
                "Runtime.evaluate", tab, expression=call, awaitPromise=True, returnByValue=True
            )
            return answer["result"]["value"]

        yield ask


@pytest.mark.parametrize(("offset_s", "window_s"), [(0, (2, 4)), (10, (10.5, 15.05)), (-0.5, (0, 3.21))])
@pytest.mark.parametrize(
    ("mime_type", "kind", "clip", "pattern"),
    [
        ('video/mp4; codecs="avc1.64001e"', "fmp4", HIGH, "0{}.m4s"),
        ('audio/mp4; codecs="mp4a.40.2"', "fmp4", HIGH, "1{}.m4s"),
        ('video/webm; codecs="vp9"', "webm", VP9, "0{}.webm"),
    ],
)
def test_chunks_cover_what_the_browser_buffered(
    buffered, tmp_path, mime_type, kind, clip, pattern, offset_s, window_s
):
    names = ["init-" + pattern.format(""), *(pattern.format(f"-{number}") for number in (1, 2, 3))]
    data = b"".join((package(kind, clip) / name).read_bytes() for name in names)
    (file := tmp_path / "appended").write_bytes(data)
    chunks, _ = appended_chunks([Append(0, 0, mime_type, offset_s, file, 0, len(data), window_s)])
    ours = [chunks[0].start_s, chunks[-1].start_s + chunks[-1].duration_s]
    # The browser trims a frame of sound that we keep whole.
    tolerance_s = 0.022 if mime_type.startswith("audio") else 0.002
    theirs = buffered(mime_type, base64.b64encode(data).decode(), offset_s, window_s)
    assert ours == pytest.approx(theirs, abs=tolerance_s)
