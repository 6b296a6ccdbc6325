"""Logs with several visits, and with a service worker."""

from datetime import timedelta

import pytest

from tests.collector.har_import.builders import (
    MASTER,
    START,
    entry,
    playlist,
    session_of,
    sessions_of,
    write_har,
)


def visit(at_s, numbers=range(5), page=None, *, folder="", bodies=True):
    """The first segment is there after 1 s, and the others in good time."""
    texts = {"master.m3u8": MASTER, "low/index.m3u8": playlist(10)}
    entries = [entry(folder + name, at_s, 0.1, body=text if bodies else None) for name, text in texts.items()]
    entries += [entry(f"{folder}low/s{n}.m4s", at_s + 0.5 + 2 * index) for index, n in enumerate(numbers)]
    return [each | {"pageref": page} for each in entries]


def document(path, at_s, page=None):
    return entry(f"https://site.test/{path}", at_s, 0.1, mime="text/html") | {"pageref": page}


def pages(**times_s):
    return [
        {"id": name, "title": name, "startedDateTime": (START + timedelta(seconds=time_s)).isoformat()}
        for name, time_s in times_s.items()
    ]


def summary(sessions):
    return [((each.started_at - START).total_seconds(), each.played_s, each.stall_count) for each in sessions]


@pytest.mark.parametrize("bodies", [True, False], ids=["bodies", "cached manifests"])
def test_each_page_is_a_session(tmp_path, bodies):
    entries = [*visit(0, page="a"), *visit(60, range(7), "b", bodies=bodies)]
    found = sessions_of(write_har(tmp_path, entries, None, pages(a=0, b=60)))
    assert summary(found) == [(0, 8, 0), (60, 12, 0)]
    assert [(each.title, each.startup_delay_s, each.media_bytes) for each in found] == [
        ("a", 1, 1_250_000),
        ("b", 1, 1_750_000),
    ]
    assert found[0].id != found[1].id


def test_a_visit_is_over_when_the_next_begins(tmp_path):
    entries = [*visit(0, page="a"), *visit(11, page="b")]
    found = sessions_of(write_har(tmp_path, entries, None, pages(a=0, b=11)), seconds=18)
    assert summary(found) == [(0, 10, 0), (11, 18, 0)]


def test_two_tabs_play_side_by_side(tmp_path):
    entries = [*visit(0, page="a"), *visit(3, page="b")]
    found = sessions_of(write_har(tmp_path, entries, None, pages(a=0, b=3)), seconds=18)
    assert summary(found) == [(0, 18, 0), (3, 18, 0)]


def test_a_page_with_only_a_background_clip_is_no_visit(tmp_path):
    home = [document("", 0, "a"), entry("hero.mp4", 1) | {"pageref": "a"}]
    entries = [*home, document("watch", 9, "b"), *visit(10, page="b")]
    assert session_of(write_har(tmp_path, entries, None, pages(a=0, b=9))).url == "https://site.test/watch"


def test_a_visit_whose_manifest_fails_is_a_failed_session(tmp_path):
    entries = [*visit(0, page="a"), entry("master.m3u8?token=T", 60, status=503) | {"pageref": "b"}]
    good, bad = sessions_of(write_har(tmp_path, entries, None, pages(a=0, b=60)))
    assert (good.status, bad.status, bad.mos) == ("ok", "failed", None)
    assert bad.failure_reason == "the manifest https://cdn.test/film/master.m3u8 got HTTP 503"


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (visit(60, range(7)), (60, 12, 0)),
        (visit(12), (12, 8, 0)),
        (visit(600, range(5, 10)), (600, 8, 0)),
        (visit(60, range(7))[2:], (60.5, 12, 0)),
        ([document("watch", 59), *visit(60)], (59, 8, 0)),
        ([document("next", 11), *visit(12, folder="other/")], (11, 8, 0)),
    ],
    ids=["again", "at once", "resumed", "no manifest", "page reloaded", "another video"],
)
def test_a_video_that_is_opened_anew_needs_no_pages(tmp_path, second, expected):
    entries = [document("watch", 0), *visit(0), *second]
    assert summary(sessions_of(write_har(tmp_path, entries, None))) == [(0, 8, 0), expected]


def test_a_player_that_is_rebuilt_after_an_error_is_one_visit(tmp_path):
    entries = [*visit(0, range(2)), entry("low/s2.m4s", 4, status=503), *visit(30, range(2, 5))]
    found = session_of(write_har(tmp_path, entries))
    assert (found.played_s, found.stall_duration_s) == (20, 22)


def test_a_master_that_is_refreshed_during_playback_is_one_visit(tmp_path):
    found = session_of(write_har(tmp_path, [*visit(0), *visit(15, range(5, 10))]))
    assert (found.played_s, found.stall_count) == (40, 0)


def test_a_clip_that_loops_beside_the_video_does_not_split_it(tmp_path):
    clip = [each for at_s in (1, 10) for each in visit(at_s, range(2), folder="teaser/")]
    found = session_of(write_har(tmp_path, [*visit(0, range(10)), *clip]))
    assert (found.played_s, found.stall_count) == (40, 0)


def test_a_variant_that_fails_after_the_last_segment_is_no_stall(tmp_path):
    found = session_of(write_har(tmp_path, [*visit(0, range(10)), entry("high/index.m3u8", 20, status=404)]))
    assert (found.end_reason, found.stall_count) == ("video ended", 0)


def test_a_player_may_skip_a_segment_that_it_cannot_get(tmp_path):
    entries = [*visit(0, range(2)), entry("low/s2.m4s", 4, status=404), entry("low/s3.m4s", 11.5)]
    found = session_of(write_har(tmp_path, entries))
    assert (found.played_s, found.stall_duration_s) == (12, 3)


def through_worker(own, lead_s=0.002):
    """The page's entry for a request that the worker made `lead_s` later."""
    started_s = (START.fromisoformat(own["startedDateTime"]) - START).total_seconds() - lead_s
    url = own["request"]["url"].partition("?")[0]
    return entry(url, started_s, 0.504, _fetchedViaServiceWorker=True, _transferSize=0)


@pytest.mark.parametrize(("lead_s", "token"), [(0.002, ""), (0.002, "?token=T"), (-1, "")])
def test_a_request_through_a_service_worker_counts_once(tmp_path, lead_s, token):
    entries = visit(0)
    for each in entries[2:]:
        each["request"]["url"] += token
    found = session_of(write_har(tmp_path, [*entries, *(through_worker(e, lead_s) for e in entries[2:])]))
    assert (found.media_bytes, found.throughput_kbps, found.played_s) == (1_250_000, 4000, 20)


def test_a_request_counts_where_the_worker_s_own_is_not_logged(tmp_path):
    entries = visit(0)
    found = session_of(write_har(tmp_path, [*entries[:2], *map(through_worker, entries[2:])]))
    assert (found.media_bytes, found.played_s) == (1_250_000, 20)
