"""Live streams whose playlists fail, stand still, restart or count apart. Segments last 4 s."""

import pytest

from tests.collector.har_import.builders import MASTER, entry, mpd, period, playlist, session_of, write_har


def poll(time_s, first, variant="low", *, sequence=None, bodies=True, end=""):
    """A request for a playlist that lists three segments from number `first` on."""
    text = playlist(3, first, end).replace(f"SEQUENCE:{first}", f"SEQUENCE:{sequence or first}")
    return entry(f"{variant}/index.m3u8", time_s, 0.1, 200, body=text if bodies else None)


def joining(first=100, variant="low", at_s=0, **how):
    """The first of three segments is there after 1 s, so the buffer lasts until 13 s."""
    segments = [entry(f"{variant}/s{first + index}.m4s", at_s + 0.5 + index / 2) for index in range(3)]
    return [poll(at_s + 0.2, first, variant, **how), *segments]


def following(first, times_s, variant="low", *, apart=0, **how):
    """At each time the window has moved on, and the player fetches its newest segment."""
    entries = []
    for number, time_s in enumerate(times_s, first):
        entries.append(poll(time_s, number, variant, sequence=number + apart, **how))
        entries.append(entry(f"{variant}/s{number + 2}.m4s", time_s + 0.5))
    return entries


def failing(times_s, **how):
    return [entry("low/index.m3u8", time_s, 0.1, 0, **({"status": 503} | how)) for time_s in times_s]


def session(tmp_path, entries, seconds=40, **hints):
    file = write_har(tmp_path, [entry("master.m3u8", 0, 0.1, body=MASTER), *entries], until_s=None)
    return session_of(file, seconds=seconds, **hints)


def stalls(found):
    return [(stall.position_s, stall.duration_s, stall.open_at_end) for stall in found.stalls]


@pytest.mark.parametrize(
    "polls",
    [
        failing(range(4, 40, 4)),
        failing([4, 5, 7], status=404),
        failing([4], status=0),
        failing(range(4, 40, 4), status=200, body="<html>Sorry</html>", mime="text/html"),
        [poll(time_s, 100) for time_s in range(4, 40, 2)],
        [poll(time_s, 100) for time_s in (4, 6, 8, 10)],
        failing(range(4, 40, 4), status=304),
    ],
    ids=["503", "gives up", "reset", "error page", "stale", "stale and gives up", "not modified"],
)
def test_a_playlist_that_never_recovers_stalls_to_the_end(tmp_path, polls):
    found = session(tmp_path, [*joining(), *polls])
    assert (stalls(found), found.watched_s) == ([(12, 28, True)], 40)
    assert any("playlist failed" in note for note in found.mos_scope)


def test_a_failing_playlist_needs_no_bodies(tmp_path):
    found = session(tmp_path, [*joining(bodies=False), *failing(range(4, 40, 4))], segment_s=4)
    assert stalls(found) == [(12, 28, True)]


@pytest.mark.parametrize(
    "polls",
    [
        [poll(4, 100)],
        [poll(time_s, 100 + time_s // 4) for time_s in range(4, 40, 4)],
        [poll(4, 100, end="#EXT-X-ENDLIST")],
        [*failing([4]), poll(5, 100, end="#EXT-X-ENDLIST")],
        failing([4], status=0, _error="net::ERR_ABORTED"),
    ],
    ids=["log ends", "paused", "stream ends", "ends after an error", "page closed"],
)
def test_a_healthy_playlist_gives_no_stall(tmp_path, polls):
    found = session(tmp_path, [*joining(), *polls])
    assert (found.played_s, stalls(found)) == (12, [])


def test_an_outage_that_the_buffer_outlasts_is_no_stall(tmp_path):
    entries = [*joining(), *failing([4]), *following(101, [5, 8, 12])]
    assert stalls(session(tmp_path, entries)) == []


@pytest.mark.parametrize("bodies", [True, False])
@pytest.mark.parametrize("first", [107, 0, 5000], ids=["moved on", "counts anew", "counts from elsewhere"])
def test_playback_goes_on_where_the_stream_comes_back(tmp_path, first, bodies):
    entries = [*joining(bodies=bodies), *failing(range(4, 28, 4)), *joining(first, at_s=28, bodies=bodies)]
    found = session(tmp_path, [*entries, *following(first + 1, [32, 36], bodies=bodies)], segment_s=4)
    assert (stalls(found), found.played_s) == ([(12, 16, False)], 24)


def test_a_restart_may_use_the_same_names_and_numbers(tmp_path):
    before = [*joining(0), *following(1, [4, 8, 12, 16])]
    found = session(tmp_path, [*before, *joining(0, at_s=34), *following(1, [38, 42])], seconds=50)
    assert (stalls(found), found.played_s) == ([(28, 6, False)], 44)


@pytest.mark.parametrize("apart", [0, 500, -90, 5])
def test_variants_may_count_apart(tmp_path, apart):
    found = session(tmp_path, [*joining(), *following(101, range(4, 40, 4), "high", apart=apart)])
    assert [each.height for each in found.segments] == [360] * 3 + [720] * 7
    assert (found.stall_count, found.switch_count) == (0, 1)


def test_names_may_come_round_again(tmp_path):
    entries = [*joining(0), *following(1, range(4, 40, 4))]
    for each in entries:
        for number in range(4, 12):
            old, new = f"s{number}.m4s", f"s{number % 4}.m4s"
            each["request"]["url"] = each["request"]["url"].replace(old, new)
            content = each["response"]["content"]
            content["text"] = content.get("text", "").replace(old, new)
    found = session(tmp_path, entries)
    assert (found.played_s, found.stall_count) == (40, 0)


def test_a_break_that_fills_the_window_stays_in_its_stream(tmp_path):
    entries = [*joining(), *following(101, range(4, 40, 4))]
    for each in entries:
        content = each["response"]["content"]
        content["text"] = content.get("text", "").replace(
            "#EXTINF:4,\ns103", "#EXT-X-CUE-OUT:20\n#EXTINF:4,\ns103"
        )
    found = session(tmp_path, entries)
    assert (found.ad_count, found.ad_s, found.played_s, found.stall_count) == (1, 20, 20, 0)


def dash_poll(time_s, first_s):
    timeline = f'<SegmentTimeline><S t="{first_s}" d="4" r="2"/></SegmentTimeline>'
    text = mpd(period(f'<SegmentTemplate media="$Time$.m4s">{timeline}</SegmentTemplate>'), 'type="dynamic"')
    return entry("live.mpd", time_s, 0.1, body=text)


def dash_joining(at_s, first_s):
    return [
        dash_poll(at_s, first_s),
        *(entry(f"{first_s + 4 * n}.m4s", at_s + 0.5 + n / 2) for n in range(3)),
    ]


def test_a_stale_mpd_stalls(tmp_path):
    entries = [*dash_joining(0, 400), *(dash_poll(time_s, 400) for time_s in range(4, 40, 4))]
    assert stalls(session_of(write_har(tmp_path, entries, None), seconds=40)) == [(12, 28, True)]


def test_a_dash_stream_may_count_its_time_anew(tmp_path):
    entries = [*dash_joining(0, 400), *(dash_poll(time_s, 400) for time_s in range(4, 28, 4))]
    found = session_of(write_har(tmp_path, [*entries, *dash_joining(28, 0)], None), seconds=40)
    assert (stalls(found), found.played_s) == ([(12, 16, False)], 24)
