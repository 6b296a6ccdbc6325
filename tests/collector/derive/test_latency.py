"""Whether a stream is live, and how far its picture is behind the source."""

from dataclasses import replace
from datetime import timedelta
from email.utils import format_datetime

import pytest

from tests.viewing import STARTED, Viewing, exchange, har, session, started


def live(**latencies_s):
    """A stream whose first frame shows at 1 s, with this latency by each named clock."""
    viewing = started(duration_s=None, live=True)
    for name, latency_s in latencies_s.items():
        zero_s = STARTED.timestamp() + 1 - latency_s
        viewing.chunks = [replace(chunk, **{name: zero_s + chunk.start_s}) for chunk in viewing.chunks]
    return viewing


def replies(server_ahead_s, **headers):
    def reply(at_s):
        date = format_datetime(STARTED + timedelta(seconds=at_s + server_ahead_s), usegmt=True)
        url = f"https://cdn.example/{at_s}.mp4"
        return exchange(url, at_s, at_s + 0.1, 500_000, headers={"Date": date} | headers)

    return har(*(reply(number * 0.7) for number in range(10)))


def test_the_latency_is_the_mean_over_played_time_so_a_stall_adds_and_a_jump_takes_away():
    assert session(live(listed_epoch_s=7).play(5)).live_latency_s == pytest.approx(7, abs=0.01)
    result = session(live(listed_epoch_s=7).play(4).stall(3).play(4).seek(12, 0.5).play(2))
    assert result.is_live
    assert result.live_latency_s == pytest.approx((4 * 7 + 4 * 10 + 2 * 6.5) / 10, abs=0.05)


@pytest.mark.parametrize(("by_prft_s", "expected_s"), [(9, 9), (86_400, 7)])
def test_prft_is_preferred_unless_it_is_implausible(by_prft_s, expected_s):
    result = session(live(listed_epoch_s=7, produced_epoch_s=by_prft_s).play(5))
    assert result.live_latency_s == pytest.approx(expected_s, abs=0.01)


@pytest.mark.parametrize(
    ("clocks", "words"),
    [({}, "no clock"), ({"listed_epoch_s": -3}, "3.0 s ahead"), ({"listed_epoch_s": 3607}, "3607 s back")],
)
def test_a_missing_or_implausible_clock_gives_no_latency(clocks, words):
    result = session(live(**clocks).play(5))
    assert (result.is_live, result.live_latency_s) == (True, None)
    assert words in result.unknown["live_latency_s"]


def test_media_that_replaced_dated_media_does_not_inherit_its_date():
    result = session(live(listed_epoch_s=7).play(4).deliver(4, 60).play(6))
    assert "only 40% of what was played" in result.unknown["live_latency_s"]


def test_the_browsers_own_hls_has_no_latency_where_it_played_outside_its_segments():
    viewing = live(listed_epoch_s=7)
    viewing.fixed["delivery"] = "hls"
    viewing.chunks = [chunk for chunk in viewing.chunks if chunk.start_s != 4]
    assert "other positions" in session(viewing.play(20)).unknown["live_latency_s"]


@pytest.mark.parametrize(
    ("server_ahead_s", "headers", "words"),
    [
        (0, {}, None),
        (0, {"Age": "300"}, None),
        (-300, {"Age": "300"}, None),
        (0, {"Date": "yesterday"}, None),
        (1, {}, "s behind the server's"),
        (-3, {}, "s ahead of the server's"),
    ],
)
def test_a_clock_that_the_date_headers_contradict_gives_no_latency(server_ahead_s, headers, words):
    result = session(live(listed_epoch_s=7).play(5), har=replies(server_ahead_s, **headers))
    if words:
        assert words in result.unknown["live_latency_s"]
    else:
        assert result.live_latency_s == pytest.approx(7, abs=0.01)


def test_liveness_is_unknown_for_a_video_that_never_loaded():
    retries = [exchange("https://cdn.example/a.m3u8", at_s, at_s + 0.1, 0, status=0) for at_s in range(6)]
    assert session(Viewing(duration_s=None).wait(6), seconds=5, har=har(*retries)).is_live is None
    assert session(Viewing(duration_s=None, live=False).wait(6), seconds=5).is_live is None
    assert session(Viewing(duration_s=None, live=True).wait(6), seconds=5).is_live is True
    assert session(started().play(3)).is_live is False
