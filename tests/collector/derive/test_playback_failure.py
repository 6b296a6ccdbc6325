"""A player that has given up is `failed`, with its stall and with the error that came before."""

import pytest

from storage.recording import Fault, Load, PlayerError
from tests.viewing import Viewing, exchange, har, session, started

CDN = "https://cdn.example/"
WALL = "Sign in to confirm that you are not a bot"


def refused(name, at_s, status=404):
    return exchange(CDN + name, at_s, at_s + 0.1, 0, status=status)


def assert_failed(result, reason, stall_s):
    assert (result.status, result.failure_reason, result.mos) == ("failed", reason, None)
    assert (result.stall_duration_s, result.stalls[-1].open_at_end) == (pytest.approx(stall_s, abs=0.1), True)


def test_a_player_that_pauses_for_good_failed_and_the_error_before_is_named():
    result = session(started().play(7).pause(13), har=har(refused("4.ts", 2)))
    reason = f"the player stopped at 7.0 s and did not go on: the media returned HTTP 404: {CDN}4.ts"
    assert_failed(result, reason, 13)


def test_an_error_that_a_retry_made_good_is_not_named():
    log = har(refused("1.ts", 0.2, 503), exchange(CDN + "1.ts", 0.5, 0.6, 2_000_000))
    assert_failed(
        session(started().play(2).pause(8), har=log), "the player stopped at 2.0 s and did not go on", 8
    )


@pytest.mark.parametrize(
    ("viewing", "requests"),
    [
        (started().play(2).pause(8), [refused("4.ts", 8)]),
        (started().play(2).pause(8), [exchange(CDN + "4.ts", 1, 11, 100_000)]),
        (started().play(2).stall(8), []),
    ],
    ids=["paused, and retrying", "paused, and downloading", "not paused"],
)
def test_a_player_that_is_still_waiting_is_ok_with_the_mos_that_it_earns(viewing, requests):
    result = session(viewing, har=har(*requests))
    assert (result.status, result.stall_duration_s, result.mos < 2) == (
        "ok",
        pytest.approx(8, abs=0.04),
        True,
    )


def test_a_pause_in_the_last_moment_is_judged_by_what_follows_the_watch():
    assert session(started().play(9).pause(3).play(1), seconds=10).stall_duration_s == pytest.approx(
        1, abs=0.04
    )
    assert session(started().play(9).pause(3).play(1), seconds=10).status == "ok"
    assert session(started().play(9).pause(6), seconds=10).status == "failed"


def test_our_own_player_has_given_up_when_it_says_so_and_asks_for_nothing_more():
    result = session(started().play(2).stall(8), player_errors=(PlayerError(1.5, "fragLoadError"),))
    assert result.failure_reason.endswith("the player reported an error: fragLoadError")


def test_a_fatal_error_fails_at_once():
    assert_failed(
        session(started().play(4).fail("PIPELINE_ERROR_DECODE").wait(1)),
        "the video broke off at 4.0 s: media error: PIPELINE_ERROR_DECODE",
        1,
    )


def test_an_error_that_the_player_gets_over_is_a_stall():
    again = started(at_s=5)
    again.media_s = 4
    result = session(started().play(4).fail("PIPELINE_ERROR_DECODE").take_away(), again.play(4))
    assert (result.status, result.stall_count, result.stall_duration_s) == (
        "ok",
        1,
        pytest.approx(1, abs=0.04),
    )


def test_a_player_that_reloads_a_corrupt_segment_for_ever_failed_however_busy_that_keeps_the_probe():
    attempts = [
        started(0.25, at_s=2 * number).play(1.75, every=2).fail("corrupt").take_away() for number in range(6)
    ]
    result = session(*attempts, load=tuple(Load(number / 2, 100) for number in range(24)))
    assert (result.status, result.failure_reason.endswith("media error: corrupt")) == ("failed", True)


def test_a_video_that_is_taken_away_failed():
    result = session(started().play(4).take_away(), seconds=10, ended_s=11.0)
    assert_failed(result, "the page took the video away at 4.0 s", 6)
    assert result.end_reason == "source removed"


def test_another_video_in_its_place_is_not_the_content_coming_back():
    slate = started(at_s=5, duration_s=20.0).play(6)
    assert session(started().play(4).take_away(), slate, seconds=10).status == "failed"


@pytest.mark.parametrize(
    "signs",
    [{"live": True}, {"open_ended_s": 4.0}],
    ids=["its manifest", "its growing duration"],
)
def test_the_edge_of_a_live_stream_is_not_its_end(signs):
    def live(**more):
        return started(duration_s=4.2, **signs | more)

    ended = session(live().play(4).event("ended", 0, paused=True).wait(6), seconds=10)
    assert_failed(ended, "the live stream ended at 4.0 s", 6)
    rebuilt = session(live().play(4).take_away(), started(0.3, at_s=6, duration_s=9.0).play(5), seconds=10)
    assert (rebuilt.status, rebuilt.ad_count, rebuilt.video_duration_s) == ("ok", 0, None)
    assert rebuilt.stall_duration_s == pytest.approx(1.3, abs=0.04)


def test_a_manifest_that_is_asked_for_again_and_again_is_live():
    playlists = [
        exchange(CDN + "live.m3u8", at_s, at_s + 0.1, 500, "application/x-mpegurl") for at_s in range(11)
    ]
    result = session(started(duration_s=4.2).play(4).stall(6), seconds=10, har=har(*playlists))
    assert (result.end_reason, result.stall_count) == ("time up", 1)


@pytest.mark.parametrize("jump_to_s", [None, 600])
def test_a_video_that_says_that_it_has_ended_long_before_its_end_failed(jump_to_s):
    viewing = started().play(4)
    if jump_to_s:
        viewing.seek(jump_to_s, 0.05)
    result = session(viewing.event("ended", 0, paused=True).wait(6), seconds=10)
    assert_failed(result, "the video ended before its end, at 4.0 s", 6)


@pytest.mark.parametrize(("is_wall", "status"), [(False, "failed"), (True, "invalid")])
def test_a_server_that_answers_with_no_media_is_recognised(is_wall, status):
    replies = [exchange(f"{CDN}play?n={n}", n, n + 0.1, 90 if n > 1 else 1_000_000) for n in range(9)]
    result = session(started().play(4).stall(6), har=har(*replies), empty_replies_are_wall=is_wall)
    assert (result.status, "answered 7 requests with none" in result.failure_reason) == (status, True)


@pytest.mark.parametrize("viewings", [[], [Viewing().wait(5)], [started().play(2).pause(8)]])
def test_a_wall_is_invalid_with_the_pages_own_words(viewings):
    result = session(
        *viewings, wall=WALL, fault=Fault("failed", "no video"), har=har(refused("1.ts", 1, 403))
    )
    assert (result.status, WALL in result.failure_reason) == ("invalid", True)


def test_words_on_the_page_do_not_hide_an_outage():
    api = exchange("https://example.com/api/play", 0, 1, 20, "application/json", status=503)
    assert session(wall=WALL, har=har(api)).status == "failed"
    assert session(started().play(2).pause(8), wall=WALL, har=har(refused("2.ts", 1, 503))).status == "failed"


def test_a_licence_that_is_refused_after_a_clear_start_failed():
    licence = refused("drm", 1, 403)
    licence.known_role = "licence"
    result = session(started().play(4).event("waitingforkey").stall(6), seconds=10, har=har(licence))
    reason = f"the video could not be decrypted at 4.0 s: the licence request returned HTTP 403: {CDN}drm"
    assert_failed(result, reason, 6)
