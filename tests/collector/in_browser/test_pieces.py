"""A player that appends pieces of one size, wherever its segments begin and end."""

import json

import pytest

from benchmarks.testbed.clips import HIGH, LOW, VP9, Clip, segment_kbps
from benchmarks.testbed.packaging import package
from benchmarks.testbed.quantisers import header_qps, mean_qp
from benchmarks.testbed.site import reply, site

pytestmark = pytest.mark.alone

SMALL_VP9 = Clip(1, 320, 180, 100, "vp9", seconds=8, audio=None)
PLAYER = """<video width=640></video><script type=module>
const [type, names] = SETTINGS;
const source = new MediaSource();
document.querySelector("video").src = URL.createObjectURL(source);
await new Promise((resolve) => (source.onsourceopen = resolve));
const buffer = source.addSourceBuffer(type);
const stream = new Blob(await Promise.all(names.map(async (name) => (await fetch(name)).blob())));
for (let at = 0; at < stream.size; at += 30000) {
  buffer.appendBuffer(await stream.slice(at, at + 30000).arrayBuffer());
  await new Promise((resolve) => (buffer.onupdateend = resolve));
}
document.querySelector("video").play();
</script>"""


@pytest.mark.parametrize(
    ("kind", "mime_type", "first", "second"),
    [
        ("webm", 'video/webm; codecs="vp9"', SMALL_VP9, VP9),
        ("ts", 'video/mp2t; codecs="avc1.64001e,mp4a.40.2"', LOW, HIGH),
    ],
    ids=["webm", "ts"],
)
def test_a_switch_in_the_middle_of_a_piece_has_both_bitrates(probe, kind, mime_type, first, second):
    files = {
        "webm": ["a/init-0", "a/0-1", "b/init-0", "b/0-2", "b/0-3", "b/0-4"],
        "ts": ["a/0-1", "b/0-2", "b/0-3", "b/0-4"],
    }
    names = [f"{name}.{kind}" for name in files[kind]]
    with site() as served:
        (served.root / "a").symlink_to(package(kind, first))
        (served.root / "b").symlink_to(package(kind, second))
        page = PLAYER.replace("SETTINGS", json.dumps([mime_type, names]))
        served.routes["/"] = reply(200, page.encode(), Content_Type="text/html")
        session = probe.measure(served.url, "--seconds", "3")
    assert (session["status"], session["switch_count"]) == ("ok", 1), session["failure_reason"]
    assert [(segment["width"], segment["bitrate_kbps"]) for segment in session["segments"]] == [
        (first.width, pytest.approx(segment_kbps(first)[0], rel=0.01)),
        (second.width, pytest.approx(segment_kbps(second)[1], rel=0.01)),
    ]
    qps = [segment["qp"] for segment in session["segments"]]
    if kind == "webm":
        truth = [mean_qp(header_qps(first.file)[:60]), mean_qp(header_qps(second.file)[60:120])]
        assert qps == pytest.approx(truth, abs=0.01)
    else:
        assert qps == [None, None]
        assert "has adaptive quantisation" in session["unknown"]["video_qp"]
