import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.viewing import Viewing, session, started


def stalls(result):
    return [pytest.approx((stall.position_s, stall.duration_s), abs=0.04) for stall in result.stalls]


def test_smooth_playback_has_only_its_start_up_delay():
    result = session(started(1.5).play(12), seconds=10)
    assert (result.status, result.end_reason) == ("ok", "time up")
    assert (result.startup_delay_s, result.played_s, result.watched_s) == pytest.approx((1.5, 10, 10))
    assert (result.stall_count, result.stall_duration_s, result.switch_count) == (0, 0, 0)


@given(
    st.lists(st.tuples(st.integers(1, 8), st.floats(0.3, 6)), min_size=1, max_size=5),
    st.sampled_from([24.0, 25.0, 30.0, 60.0]),
)
def test_any_pattern_of_stalls_is_recovered_and_adds_up(pattern, fps):
    viewing, expected, position_s = started(fps=fps), [], 0
    for run_s, stall_s in pattern:
        viewing.play(run_s).stall(stall_s)
        position_s += run_s
        expected.append((position_s, stall_s))
    result = session(viewing.play(2))
    assert stalls(result) == expected
    assert result.played_s + result.stall_duration_s == pytest.approx(result.watched_s, abs=0.05)
    assert sum(segment.duration_s for segment in result.segments) == pytest.approx(result.played_s, abs=0.002)


@pytest.mark.parametrize("fps", [24.0, 30000 / 1001])
def test_a_stall_open_at_the_end_counts_and_lowers_the_mos(fps):
    result = session(started(fps=fps).play(12.4).stall(25), seconds=32.4)
    assert stalls(result) == [(12.4, 20)]
    assert result.stalls[0].open_at_end
    assert result.mos < session(started(fps=fps).play(12.4)).mos - 1


def test_a_stall_that_outlasts_the_watch_is_cut_at_its_end():
    assert stalls(session(started().play(4).stall(5).play(1), seconds=6)) == [(4, 2)]


def test_a_frozen_picture_with_sound_is_a_stall_and_the_skipped_media_is_not_played():
    result = session(started().play(4).underflow(2).play(4))
    assert stalls(result) == [(4, 2)]
    assert result.played_s == pytest.approx(8, abs=0.04)
    assert [segment.media_time_s for segment in result.segments] == [0, 2, 6, 8]


def test_frames_dropped_just_before_a_stall_keep_later_positions_true():
    result = session(started().play(3.7).wait(0.3, playhead_moves=True).stall(2).play(4).stall(1).play(1))
    assert stalls(result) == [(4, 2.3), (8, 1)]


@pytest.mark.parametrize(
    "interrupt",
    [lambda v: v.pause(3), lambda v: v.seek(30, taking_s=2), lambda v: v.seek(0, taking_s=0.5)],
    ids=["pause", "seek", "loop"],
)
def test_pauses_and_seeks_are_not_stalls(interrupt):
    result = session(interrupt(started().play(4)).play(4))
    assert (result.status, result.stall_count) == ("ok", 0)
    assert result.played_s == pytest.approx(8, abs=0.04)


def test_a_jump_over_a_hole_is_not_a_stall_unless_the_player_sits_there():
    def jumping_after(seconds):
        viewing = started().event("tick", next_buffered_s=4.5).play(4).stall(seconds).seek(4.5, 0.05)
        return session(viewing.event("tick", next_buffered_s=None).play(3)).stall_count

    assert (jumping_after(0.3), jumping_after(5)) == (0, 1)


@pytest.mark.parametrize(
    "hold",
    [
        lambda v: v.pause(2, buffered_s=0.2),
        lambda v: v.event("ratechange", 1, rate=0.0).wait(2, 1).event("ratechange", rate=1.0),
        lambda v: v.stall(1).seek(v.media_s + 0.1, taking_s=1),
        lambda v: v.stall(1.9).seek(20, taking_s=0.1),
    ],
    ids=["by a pause", "by a rate of 0", "with a nudge", "ending in a jump to the live edge"],
)
def test_a_players_own_rebuffering_is_a_stall(hold):
    result = session(hold(started().play(4)).play(4))
    assert result.stall_count == 1
    assert result.stall_duration_s == pytest.approx(2, abs=0.04)


def test_a_busy_page_that_misses_callbacks_loses_no_playback():
    result = session(started().play(3).play(4, reported=False).play(3))
    assert (result.status, result.stall_count) == ("ok", 0)
    assert [segment.duration_s for segment in result.segments] == pytest.approx([2] * 5, abs=0.04)


def test_a_first_frame_shown_long_before_motion_is_start_up_and_no_stall():
    result = session(started(0.5).play(1 / 30).stall(3).play(5))
    assert result.stall_count == 0
    assert result.startup_delay_s == pytest.approx(3.5, abs=0.04)


def test_the_end_of_the_video_is_not_a_stall():
    result = session(Viewing(duration_s=4.3).deliver().play(4).wait(0.3).event("ended", 0), seconds=30)
    assert (result.end_reason, result.stall_count, result.played_s) == ("video ended", 0, 4)


def test_a_frame_that_the_video_itself_holds_is_played_time():
    viewing = Viewing().deliver(0, 2).deliver(2, 6, each_s=4, fps=7.75).deliver(6, 8)
    result = session(viewing.play(2).wait(3, 10, playhead_moves=True).play(3))
    assert (result.status, result.stall_count, result.played_s) == ("ok", 0, 8)
