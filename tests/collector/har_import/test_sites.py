import json
from collections import Counter

import pytest

from tests.collector.har_import.builders import downloads_of, entry, session_of, write_har
from tests.shared_data import shared_path

APARAT = "https://a1.cdn.asset.aparat.com/aparat-video/abc-360p.apt/"
YOUTUBE = "https://r1.googlevideo.com/videoplayback?id=a&itag=136&clen=10000000&dur=100&"
OPTIONS = {"segment_s": 10, "fps": 25, "aspect": 16 / 9, "codec": "h264"}


def shared(name):
    return shared_path("har", "video", f"{name}.har")


def test_aparat_invents_nothing(tmp_path):
    file = write_har(tmp_path, [entry(f"{APARAT}s-{n}-v1-a1.ts", n, size=940_000) for n in (1, 2, 3)])
    bare = session_of(file)
    assert (bare.mos, bare.stall_count) == (None, None)
    assert all(
        option in bare.unknown["mos"] for option in ("--segment-seconds", "--fps", "--aspect", "--codec")
    )
    told = session_of(file, **OPTIONS, audio_kbps=64)
    assert (told.played_s, told.video_width_px) == (30, 640)
    assert told.video_bitrate_kbps == pytest.approx(736 - 22.2 - 64)
    assert told.mos is not None


def test_aparat_has_its_master_in_the_video_details(tmp_path):
    master = f"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1, RESOLUTION=640x352\n{APARAT}chunk.m3u8"
    details = entry(
        "https://www.aparat.com/api/show", 0, body=json.dumps({"data": {"attributes": {"manifest": master}}})
    )
    assert downloads_of(write_har(tmp_path, [details, entry(f"{APARAT}s-1-v1-a1.ts", 1)]))[0]["height"] == 352


def test_youtube_ranges_headers_and_ads(tmp_path):
    queries = ("range=0-999", "range=1000-500999", "range=1000-500999&ctier=L")
    found = downloads_of(write_har(tmp_path, [entry(YOUTUBE + query, 1) for query in queries]))
    assert [(d["role"], d["height"], d["duration_s"]) for d in found] == [("content", 720, 5), ("ad", 720, 5)]


@pytest.mark.parametrize(("buffered_ms", "stall_count"), [(0, 1), (9000, 0)])
def test_youtube_s_own_buffer_report_overrules_a_stall(tmp_path, buffered_ms, stall_count):
    entries = [
        entry(f"{YOUTUBE}range=0-499999", 0),
        entry(f"{YOUTUBE}range=500000-999999&rbuf={buffered_ms}", 7),
    ]
    assert session_of(write_har(tmp_path, entries)).stall_count == stall_count


def test_shared_aparat_ad_then_content():
    found = Counter(
        (d["role"], d["height"], d["complete"]) for d in downloads_of(shared("aparat-2023-11-ad-then-360p"))
    )
    assert found == {
        ("ad", 480, True): 1,
        ("ad", 720, True): 6,
        ("ad", 720, False): 1,
        ("content", 360, True): 18,
    }


def test_shared_aparat_ad_only():
    found = session_of(shared("aparat-2023-05-ad-only"), **OPTIONS)
    assert (found.status, found.ad_count, found.mos) == ("failed", 1, None)


def test_shared_youtube_with_its_mpd():
    manifest = shared_path("manifests", "dash", "youtube2018-example_youtube.mpd")
    assert {d["matched_by"] for d in downloads_of(shared("youtube-2018-full-page"), [manifest])} == {
        "manifest"
    }
    found = session_of(shared("youtube-2018-full-page"), [manifest])
    assert [each.width for each in found.segments] == [480] * 3 + [360] * 3 + [480] * 7
    assert (found.played_s, found.stall_count) == (pytest.approx(64, abs=0.2), 0)
    assert found.mos is not None
