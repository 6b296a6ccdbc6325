"""Every shared manifest, against what the tests of its upstream project state."""

import json
from dataclasses import replace
from urllib.parse import urljoin

import pytest

from collector.media.manifests.reader import read_manifest, read_manifest_text
from tests.shared_data import shared_path

BASE = "http://test/a/b/manifest"


def read(name, url=BASE):
    return read_manifest(read_manifest_text(shared_path("manifests", name)), url)


def cases(key):
    expected = json.loads(shared_path("manifests", "expected.json").read_text())
    found = [(name, case) for name, case in expected.items() if key in case]
    assert found
    return [(name, case, read(name, case.get("manifest_url", BASE))) for name, case in found]


def byte_range(given):
    return given and (given["offset"], given["length"])


def test_every_file_lists_something():
    files = sorted(shared_path("manifests").glob("*/*"))
    assert len(files) >= 69
    for file in files:
        renditions = read(file).renditions
        assert renditions, file
        assert all(each.segments or each.series or each.playlist for each in renditions), file


def test_dash_segments():
    for name, case, manifest in cases("checks"):
        assert len(manifest.renditions) == case.get("representation_count", len(manifest.renditions))
        for check in case["checks"]:
            rendition = next(each for each in manifest.renditions if list(each.position) == check["at"])
            segments = rendition.segments or [rendition.series.segment(index) for index in range(1000)]
            urls = [segment.media.url for segment in segments]
            header = segments[0].header
            found = {
                "init": header and header.url,
                "init_range": header and header.range and list(header.range),
                "count": len(segments),
                "first": urls[: len(check.get("first", ()))],
                "contains": [url for url in urls if url in check.get("contains", ())],
                "durations": [segment.duration_s for segment in segments],
                "total_duration": sum(segment.duration_s for segment in segments),
                "ranges": [list(segment.media.range or ()) for segment in segments],
                "bandwidth": round((rendition.bandwidth_kbps or 0) * 1000),
                "width": rendition.width,
                "height": rendition.height,
                "codecs": ",".join(rendition.codecs),
            }
            stated = {key: value for key, value in check.items() if key not in ("at", "now")}
            assert {key: found[key] for key in stated} == stated, name


def test_hls_segments():
    # video.js puts the target duration in place of a missing one; we say that it is unknown.
    untimed = {"missingExtinf": [1], "liveMissingSegmentDuration": [1, 2], "extinf": [1, 16]}
    for name, case, manifest in cases("segments"):
        (rendition,) = manifest.renditions
        first = case["media_sequence"] + (case["skip"] or {}).get("skippedSegments", 0)
        missing = untimed.get(name.removeprefix("hls/videojs-").removesuffix(".m3u8"), [])
        for index, (segment, stated) in enumerate(zip(rendition.segments, case["segments"], strict=True)):
            assert segment.media == (urljoin(BASE, stated["uri"]), byte_range(stated.get("byterange"))), name
            assert segment.duration_s == (None if index in missing else stated["duration"]), name
            assert (segment.number, segment.discontinuity) == (first + index, stated["timeline"]), name
            header = stated.get("map")
            assert segment.header == (
                header and (urljoin(BASE, header["uri"]), byte_range(header.get("byterange")))
            )
            parts = [part.media.url for part in rendition.parts if part.number == segment.number]
            assert parts == [urljoin(BASE, uri) for uri in stated.get("parts", ())], name


def test_hls_variants():
    for _, case, manifest in cases("variants"):
        found = [
            (each.playlist, each.bandwidth_kbps * 1000, each.width, each.height)
            for each in manifest.renditions
        ]
        assert found == [
            (each["uri"], each["bandwidth"], *each.get("resolution", {0: None, 1: None}).values())
            for each in case["variants"]
        ]


def test_stream_names():
    for _, case, manifest in cases("stream_names"):
        found = [
            f"{each.height}p" if each.height else f"{each.bandwidth_kbps:.0f}k"
            for each in manifest.renditions
        ]
        assert sorted(found) == sorted("".join(name.partition("p")[:2]) for name in case["stream_names"])


def test_formats():
    def fits(rendition, stated):
        codecs = [stated[key] for key in ("vcodec", "acodec") if stated.get(key, "none") != "none"]
        own = {"width": rendition.width, "height": rendition.height, "fps": rendition.fps}
        return (
            all(stated.get(key, value) == value for key, value in own.items())
            and ("tbr" not in stated or rendition.bandwidth_kbps == pytest.approx(stated["tbr"]))
            and set(codecs) <= set(rendition.codecs)
            and rendition.playlist in (None, stated.get("url"))
            and rendition.kind == ("video" if "height" in stated else "audio")
        )

    for name, case, manifest in cases("formats"):
        playable = [each for each in manifest.renditions if each.kind in ("video", "audio")]
        assert len(playable) == len(case["formats"]), name
        for stated in case["formats"]:
            assert any(fits(each, stated) for each in playable), (name, stated)


def test_a_bom_and_crlf_change_nothing():
    for _, case, manifest in cases("same_as"):
        assert manifest == read(case["same_as"])


def test_vimeo():
    manifest = read("other/vimeo2018-master.json", "https://cdn.test/1/sep/video/2,3/master.json")
    video, audio = manifest.renditions[0], manifest.renditions[-1]
    assert [each.height for each in manifest.renditions] == [360, 540, 720, 1080, None, None]
    assert (video.fps, video.bandwidth_kbps, manifest.duration_s) == (25, 692, 375.16)
    assert video.segments[1].media.url == "https://cdn.test/1/sep/video/532045679/chop/segment-2.m4s"
    assert audio.segments[0].media.url == "https://cdn.test/1/sep/audio/532045714/chop/segment-1.m4s"
    assert replace(video.segments[1], media=None) == replace(
        video.segments[0], media=None, number=2, start_s=6
    )


def test_a_period_after_a_remote_one_is_placed_from_the_end():
    manifest = read("dash/mpdtools-5.mpd")
    assert manifest.renditions[-2].segments[0].start_s == 704 - 344
    assert "never fetched" in manifest.notes[0]
