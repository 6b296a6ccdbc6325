import json

import pytest

from benchmarks.testbed.clips import LOW, audio_kbps, segment_kbps
from benchmarks.testbed.packaging import package
from collector.har_import.errors import HarError
from tests.collector.har_import.builders import (
    CDN,
    MASTER,
    downloads_of,
    entry,
    hls_entries,
    mpd,
    period,
    playlist,
    session_of,
    steady,
    write_har,
    write_manifests,
)

BOTH = [entry("low/s0.m4s", 1), entry("high/s1.m4s", 2)]


def facts(downloads, *keys):
    return [tuple(each[key] for key in keys) for each in downloads]


def test_given_playlists_match_as_those_in_the_log_do(tmp_path):
    inside = downloads_of(write_har(tmp_path, hls_entries() + BOTH))
    texts = {"master.m3u8": MASTER, "low/index.m3u8": playlist(), "high/index.m3u8": playlist()}
    given = downloads_of(
        write_har(tmp_path, hls_entries(bodies=False) + BOTH), write_manifests(tmp_path, texts)
    )
    assert inside == given
    assert facts(given, "height", "duration_s") == [(360, 4), (720, 4)]


def test_a_master_alone_gives_heights_by_folder(tmp_path):
    file, manifests = write_har(tmp_path, BOTH), write_manifests(tmp_path, {"saved.m3u8": MASTER})
    assert facts(downloads_of(file, manifests), "height", "duration_s") == [(360, None), (720, None)]
    assert session_of(file, manifests, segment_s=4).played_s == 8


def test_a_renamed_playlist_finds_its_variant_by_folder(tmp_path):
    manifests = write_manifests(tmp_path, {"a.m3u8": MASTER, "b.m3u8": playlist()})
    assert facts(downloads_of(write_har(tmp_path, steady(1)), manifests), "height", "duration_s") == [
        (360, 4)
    ]


def test_a_playlist_that_fits_two_folders_is_refused(tmp_path):
    manifests = write_manifests(tmp_path, {"index.m3u8": playlist()})
    with pytest.raises(HarError, match="2 folders"):
        downloads_of(write_har(tmp_path, hls_entries(bodies=False) + BOTH), manifests)


def test_another_host_a_new_signature_and_a_redirect_still_match(tmp_path):
    entries = [
        entry("https://other.test/film/low/s0.m4s?sig=2", 1),
        entry("low/s1.m4s", 2, 0, 0, status=302, redirectURL="https://edge.test/blob/7"),
        entry("https://edge.test/blob/7", 2.1),
    ]
    assert facts(downloads_of(write_har(tmp_path, hls_entries() + entries)), "height") == [(360,), (360,)]


def test_segments_of_one_file_are_told_by_range(tmp_path):
    ranges = {"1000@100": 4, "1200": 3, "800": 2}
    text = '#EXTM3U\n#EXT-X-MAP:URI="f.mp4",BYTERANGE="100@0"\n' + "".join(
        f"#EXTINF:{seconds},\n#EXT-X-BYTERANGE:{at}\nf.mp4\n" for at, seconds in ranges.items()
    )
    asked = {"0-99": 100, "100-1099": 1000, "1100-2299": 700, "1100-3099": 2000}
    entries = [
        entry("f.mp4", 1, 1, size, status=206, sent={"Range": f"bytes={at}"}) for at, size in asked.items()
    ]
    found = downloads_of(write_har(tmp_path, [entry("i.m3u8", 0, body=text), *entries]))
    assert facts(found, "duration_s", "complete") == [(4, True), (3, False), (5, True)]


def test_a_range_of_an_indexed_file_lasts_its_share(tmp_path):
    text = mpd(period('<BaseURL>v.mp4</BaseURL><SegmentBase indexRange="50-99"/>'))
    entries = [
        entry("v.mp4", 1, 1, size, status=206, got={"Content-Range": f"bytes {at}/10000"})
        for at, size in {"0-99": 100, "100-2099": 2000}.items()
    ]
    found = downloads_of(write_har(tmp_path, [entry("m.mpd", 0, body=text), *entries]))
    assert facts(found, "duration_s", "duration_estimated") == [(4, True)]


def test_a_template_s_last_segment_ends_with_its_period(tmp_path):
    text = mpd(period('<SegmentTemplate media="$Number$.m4s" duration="8"/>'))
    entries = [entry("m.mpd", 0, body=text), entry("2.m4s", 1), entry("3.m4s", 2)]
    assert facts(downloads_of(write_har(tmp_path, entries)), "duration_s") == [(8,), (4,)]


def test_a_live_template_needs_no_clock(tmp_path):
    text = mpd(period('<SegmentTemplate media="v_$Number%09d$.m4s" duration="2"/>'), 'type="dynamic"')
    entries = [entry(f"v_{876543210 + index}.m4s", 1 + 2 * index) for index in range(4)]
    session = session_of(write_har(tmp_path, [entry("m.mpd", 0, body=text), *entries]))
    assert (session.played_s, session.stall_count, session.video_height_px) == (8, 0, 360)


def test_a_sliding_playlist_makes_one_timeline(tmp_path):
    entries = [entry("master.m3u8", 0, body=MASTER)]
    for step in range(4):
        entries += [entry("low/index.m3u8", step * 3, body=playlist(3, 100 + step, ""))]
        entries += [entry(f"low/s{102 + step}.m4s", step * 3 + 0.5)]
    session = session_of(write_har(tmp_path, entries))
    assert (session.played_s, session.stall_count) == (16, 0)


def test_segments_that_differ_by_query_alone(tmp_path):
    text = "#EXTM3U\n#EXTINF:4,\nget?n=1\n#EXTINF:3,\nget?n=2\n"
    entries = [entry("i.m3u8", 0, body=text), entry("get?n=2", 1), entry("get?n=9", 2)]
    assert facts(downloads_of(write_har(tmp_path, entries)), "duration_s") == [(3,)]


def test_aborted_downloads_are_told_apart(tmp_path):
    entries = [
        entry("low/s0.m4s", 1, _error="net::ERR_ABORTED"),
        entry("low/s0.m4s", 2, status=404),
        entry("low/s0.m4s", 3, got={"Content-Length": "900000"}),
        entry("low/s0.m4s", 4, mime="text/html"),
        entry("low/s0.m4s", 5),
        entry("low/s0.m4s", 6, _error="net::ERR_ABORTED", got={"Content-Length": "250000"}),
    ]
    found = downloads_of(write_har(tmp_path, hls_entries() + entries))
    assert [each["complete"] for each in found] == [False] * 4 + [True] * 2


def test_an_interstitial_is_an_ad(tmp_path):
    mark = f'#EXT-X-DATERANGE:CLASS="com.apple.hls.interstitial",X-ASSET-URI="{CDN}spot/i.m3u8"'
    entries = [entry("low/i.m3u8", 0, body=playlist(end=mark)), entry("spot/i.m3u8", 1, body=playlist())]
    found = downloads_of(write_har(tmp_path, [*entries, entry("spot/s0.m4s", 2), entry("low/s0.m4s", 3)]))
    assert [each["role"] for each in found] == ["ad", "content"]


def test_vimeo_under_a_new_signature(tmp_path):
    track = {"id": 7, "base_url": "7/", "height": 540, "segments": [{"start": 0, "end": 6, "url": "s-1.m4s"}]}
    text = json.dumps({"clip_id": 1, "base_url": "../", "video": [track]})
    entries = [entry("exp=1~hmac=aa/v/all/master.json", 0, body=text), entry("exp=2~hmac=bb/v/7/s-1.m4s", 1)]
    assert facts(downloads_of(write_har(tmp_path, entries)), "height", "duration_s") == [(540, 6)]


def test_a_broken_manifest_in_the_log_scores_nothing(tmp_path):
    text = mpd(period('<SegmentTemplate media="low/s$Number$.m4s" duration="4"/>')).replace('"25"', '"fast"')
    session = session_of(write_har(tmp_path, [entry("m.mpd", 0, body=text), *steady()]))
    assert session.mos is None
    assert "--manifest" in session.unknown["mos"]


@pytest.mark.parametrize(("kind", "manifests"), [("ts", "*.m3u8"), ("fmp4", "*.m3u8"), ("fmp4", "*.mpd")])
def test_bodies_give_what_ffmpeg_counts(tmp_path, kind, manifests):
    folder = package(kind, LOW)
    files = [*folder.glob(manifests), *folder.glob("init*"), *sorted(folder.glob("[01]-[123].*"))]
    entries = [entry(file.name, index / 10, body=file.read_bytes()) for index, file in enumerate(files)]
    session = session_of(write_har(tmp_path, entries))
    assert [each.bitrate_kbps for each in session.segments] == pytest.approx(segment_kbps(LOW)[:3], rel=0.01)
    assert session.audio_bitrate_kbps == pytest.approx(audio_kbps(LOW), rel=0.03)
    assert (session.video_fps, session.video_width_px, session.audio_codec) == (30, 480, "aaclc")
    assert "video_bitrate_kbps" not in session.estimated


def test_an_interstitial_s_asset_list_names_ads(tmp_path):
    mark = f'#EXT-X-DATERANGE:CLASS="com.apple.hls.interstitial",X-ASSET-LIST="{CDN}list"'
    entries = [
        entry("low/i.m3u8", 0, body=playlist(end=mark)),
        entry("list?_HLS_primary_id=1", 0.6, body='{"ASSETS": [{"URI": "spot/i.m3u8"}]}'),
        entry("spot/i.m3u8", 1, body=playlist()),
    ]
    found = downloads_of(write_har(tmp_path, [*entries, entry("spot/s0.m4s", 2), entry("low/s0.m4s", 3)]))
    assert [each["role"] for each in found] == ["ad", "content"]


def test_a_playlist_imports_its_master_s_variables(tmp_path):
    master = MASTER.replace("#EXTM3U", '#EXTM3U\n#EXT-X-DEFINE:NAME="d",VALUE="../media"')
    text = '#EXTM3U\n#EXT-X-DEFINE:IMPORT="d"\n#EXTINF:4,\n{$d}/s.m4s\n#EXT-X-ENDLIST'
    entries = [entry("master.m3u8", 0, body=master), entry("low/index.m3u8", 1, body=text)]
    found = downloads_of(write_har(tmp_path, [*entries, entry("media/s.m4s", 2)]))
    assert facts(found, "height", "duration_s", "matched_by") == [(360, 4, "manifest")]
