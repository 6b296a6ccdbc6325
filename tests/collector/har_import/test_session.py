from dataclasses import fields

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collector.har_import.buffer_model import play
from collector.har_import.timeline import MediaSpan, TrackSpans
from storage.imported import MediaRequest, Place
from storage.session import OPTIONAL_PREFIXES
from tests.collector.har_import.builders import (
    MASTER,
    entry,
    hls_entries,
    mpd,
    period,
    playlist,
    session_of,
    steady,
    write_har,
)


def session(tmp_path, entries, until_s=60, **hints):
    return session_of(write_har(tmp_path, hls_entries() + entries, until_s), **hints)


def stalls(found):
    return [(stall.position_s, stall.duration_s, stall.open_at_end) for stall in found.stalls]


def test_a_calm_session(tmp_path):
    found = session(tmp_path, steady())
    assert (found.origin, found.status, found.end_reason) == ("imported", "ok", "video ended")
    assert (found.startup_delay_s, found.played_s, found.stall_count) == (1, 20, 0)
    assert (found.video_bitrate_kbps, found.throughput_kbps) == (500, 4000)
    assert {"mos", "stall_count", "startup_delay_s", "video_bitrate_kbps"} <= set(found.estimated)
    assert "buffer model" in found.mos_scope[0]


def test_a_late_segment_stalls_and_costs_score(tmp_path):
    late = session(
        tmp_path, [*steady(2), entry("low/s2.m4s", 2, 10), entry("low/s3.m4s", 12), entry("low/s4.m4s", 13)]
    )
    assert stalls(late) == [(8, 3, False)]
    assert late.mos < session(tmp_path, steady()).mos


def test_late_sound_stalls_too(tmp_path):
    template = '<SegmentTemplate media="$RepresentationID$$Number$.m4s" duration="4"/>'
    sound = f'<AdaptationSet>{template}<Representation id="a" codecs="mp4a.40.5"/></AdaptationSet>'
    entries = [
        entry("m.mpd", 0, body=mpd(period(template, more=sound))),
        entry("v1.m4s", 0.5),
        entry("v2.m4s", 1),
    ]
    found = session_of(
        write_har(tmp_path, [*entries, entry("a1.m4s", 1, 1, 32_000), entry("a2.m4s", 2, 6, 32_000)])
    )
    assert (found.startup_delay_s, stalls(found)) == (2, [(4, 2, False)])
    assert (found.audio_codec, found.audio_bitrate_kbps) == ("heaac", 64)


def test_downloaded_is_not_played(tmp_path):
    assert session(tmp_path, steady(), until_s=7).played_s == 6
    assert session(tmp_path, steady(), until_s=7, seconds=15).played_s == 15


def test_a_log_that_ends_at_once_is_unknown_and_no_failure(tmp_path):
    found = session(tmp_path, steady(1), until_s=None)
    assert (found.status, found.played_s, found.mos) == ("ok", None, None)
    assert "--seconds" in found.unknown["mos"]


def test_a_replacement_counts_once_and_only_if_it_came_in_time(tmp_path):
    found = session(tmp_path, [*steady(), *(entry(f"high/s{number}.m4s", 6) for number in range(1, 5))])
    assert [segment.height for segment in found.segments] == [360, 360, 720, 720, 720]
    assert (found.played_s, found.switch_count) == (20, 1)


@pytest.mark.parametrize(
    ("last", "expected", "reason"),
    [
        ([], [], "downloads stopped"),
        ([entry("low/s2.m4s", 3, status=0)], [(8, 11, True)], "log ended"),
        ([entry("low/s2.m4s", 3, _error="net::ERR_ABORTED")], [], "downloads stopped"),
        ([entry("low/s4.m4s", 15)], [], "hole in the log"),
    ],
)
def test_an_empty_buffer_is_a_stall_only_where_the_player_was_waiting(tmp_path, last, expected, reason):
    found = session(tmp_path, [*steady(2), *last], until_s=20)
    assert (found.played_s, stalls(found), found.end_reason) == (8, expected, reason)


def test_a_stitched_ad_takes_time_but_is_not_scored(tmp_path):
    text = playlist().replace("s0.m4s\n", "s0.m4s\n#EXT-X-CUE-OUT:8\n")
    entries = [entry("master.m3u8", 0, body=MASTER), entry("low/index.m3u8", 0, body=text), *steady()]
    found = session_of(write_har(tmp_path, entries))
    assert (found.ad_count, found.ad_s, found.played_s, found.stall_count) == (1, 8, 12, 0)


def test_an_ad_of_its_own_is_not_start_up_delay(tmp_path):
    ad = [entry("https://ads.test/i.m3u8", -6, body=playlist(1)), entry("https://ads.test/s0.m4s", -5)]
    found = session(tmp_path, [*ad, *steady()])
    assert (found.ad_count, found.ad_s, found.startup_delay_s, found.media_bytes) == (1, 4, 1, 1_250_000)


def test_no_complete_segment_is_a_failure(tmp_path):
    found = session(tmp_path, [entry("low/s0.m4s", 1, status=503)])
    assert (found.status, found.mos) == ("failed", None)


@pytest.mark.parametrize("entries", [hls_entries() + steady(), steady(), [entry("film-720.mp4", 0)]])
def test_every_null_metric_has_a_reason(tmp_path, entries):
    found = session_of(write_har(tmp_path, entries))
    labels = {"title", "failure_reason", "browser", "player", "delivery", "mos_model", "page_url", "recipe"}
    labels |= {field.name for field in fields(found) if "cause" in field.name}
    labels |= {"extended_mos_model", "extended_mos_basis"}
    nulls = {field.name for field in fields(found) if getattr(found, field.name) is None}
    assert {name for name in nulls - labels if not name.startswith(OPTIONAL_PREFIXES)} == set(found.unknown)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.integers(0, 60), min_size=1, max_size=12), st.integers(61, 120))
def test_the_model_follows_the_closed_form(arrivals_s, until_s):
    def span(index, ended_s):
        times = {"started_s": 0, "ended_s": ended_s, "asked_s": 0}
        flags = {"complete": True, "cancelled": False, "transport_stream": False}
        return MediaSpan(
            2 * index, 2 * index + 2, MediaRequest(entry=index, bytes=1, place=Place(), **times, **flags)
        )

    tracks = TrackSpans([span(*each) for each in enumerate(arrivals_s)], sound=[])
    cut, whole = play(tracks, until_s), play(tracks, 1000)
    latest_s = max(ended_s - 2 * index for index, ended_s in enumerate(arrivals_s))
    assert sum(stall.duration_s for stall in whole.stalls) == latest_s - arrivals_s[0]
    busy_s = sum(each.duration_s for each in (*cut.stretches, *cut.stalls))
    assert cut.start_s + busy_s == cut.end_s == min(until_s, whole.end_s)
