from dataclasses import fields

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.label import explain_session, p1203_input
from scoring.p1203 import score
from storage.recording import Fault, Load
from storage.session import OPTIONAL_PREFIXES, Session
from tests.viewing import MODEL, Viewing, session, started

NUMBERS = [
    field.name
    for field in fields(Session)
    if field.type in (float | None, int | None) and not field.name.startswith(OPTIONAL_PREFIXES)
]


@pytest.mark.parametrize(
    "result",
    [
        session(),
        session(Viewing().wait(30)),
        session(started().play(0.5)),
        session(started().play(10), fault=Fault("invalid", "killed")),
        session(started().play(10), player="native"),
        session(Viewing(duration_s=None).deliver(audio=False).play(10)),
    ],
)
def test_every_number_is_either_there_or_has_a_reason(result):
    assert {name for name in NUMBERS if getattr(result, name) is None} == result.unknown.keys() & set(NUMBERS)
    assert (result.mos is None) == (result.status != "ok") == (result.failure_reason is not None)


def test_a_session_that_played_less_than_a_second_failed():
    result = session(started().play(0.8).stall(20))
    assert (result.status, result.mos) == ("failed", None)


def test_a_video_that_never_started_has_no_zeros():
    result = session(Viewing().wait(30))
    assert (result.startup_delay_s, result.stall_count, result.played_s) == (None, None, None)


@pytest.mark.parametrize(
    ("viewing", "load"),
    [
        (started().play(10, every=2), ()),
        (started().play(4).event("waiting").underflow(3, lack_of_data=False).play(4), ()),
        (started().play(4).stall(1).play(6), tuple(Load(n / 2, 100) for n in range(24))),
    ],
    ids=["dropped frames", "a slow decoder", "every core busy"],
)
def test_a_probe_short_of_cpu_is_invalid(viewing, load):
    result = session(viewing, load=load)
    assert (result.status, result.mos) == ("invalid", None)
    assert "short of CPU" in result.failure_reason


def test_a_slow_decoder_is_not_blamed_on_the_network():
    assert (
        session(started().play(9).event("waiting").underflow(0.6, lack_of_data=False).play(9)).stall_count
        == 0
    )


def test_the_mos_is_p1203_of_what_was_played():
    by_hand = {
        "IGen": {"device": "pc", "displaySize": "1920x1080"},
        "I13": {
            "segments": [
                {"codec": "h264", "duration": 40, "resolution": "1280x720", "bitrate": 1500, "fps": 30}
            ]
        },
        "I11": {"segments": [{"codec": "aaclc", "duration": 40, "bitrate": 128}]},
        "I23": {"stalling": [[0, 2], [10, 3]]},
    }
    result = session(started(2).play(10).stall(3).play(30))
    assert result.mos == pytest.approx(score(by_hand, MODEL).o46, abs=1e-6)
    assert result.mos == score(p1203_input(result), MODEL).o46
    assert (result.mos_model, result.mos_scope, len(result.seconds)) == (MODEL.name, (), 40)
    losses = explain_session(result, MODEL)
    assert losses.stalls > losses.loading > 0


def test_no_frame_is_lost_at_29_97_fps():
    viewing = Viewing(fps=30000 / 1001).deliver(0, 300.3, each_s=2.002).play(300.3)
    assert len(session(viewing).seconds) == 300


def test_the_display_and_the_device_move_the_score():
    plans = ({}, {"display_width": 1280, "display_height": 720}, {"device": "mobile"})
    on_desktop, on_small, on_phone = (session(started().play(30), plan=plan).mos for plan in plans)
    assert on_desktop < min(on_small, on_phone)


@pytest.mark.parametrize(("has_audio", "words"), [(True, "could not be measured"), (False, "audio")])
def test_what_is_assumed_of_audio_is_in_the_scope(has_audio, words):
    result = session(Viewing(has_audio=has_audio).deliver(audio=False).play(30))
    assert result.audio_bitrate_kbps is None
    assert [words in note for note in result.mos_scope] == [True]
    assert result.mos == score(p1203_input(result), MODEL).o46


ACTIONS = st.one_of(
    st.tuples(st.just("play"), st.sampled_from([0.03, 0.1, 1.5])),
    st.tuples(st.sampled_from(["stall", "pause", "wait", "underflow"]), st.sampled_from([0.05, 0.3, 2])),
    st.tuples(st.just("seek"), st.sampled_from([0, 0.2, 59, 500]), st.sampled_from([0.01, 1])),
    st.tuples(st.just("event"), st.sampled_from(["ended", "emptied", "playing", "error"])),
    st.tuples(
        st.just("state"),
        st.sampled_from([{"ad": True}, {"ad": False}, {"rate": 0.0}, {"rate": 2.0}, {"area_px": 0}]),
    ),
)


@settings(max_examples=400)
@given(
    st.lists(st.tuples(st.integers(0, 1), st.lists(ACTIONS, max_size=8)), max_size=3),
    st.sampled_from([2.0, 60.0]),
)
def test_whatever_a_page_does_gives_a_consistent_session(scripts, seconds):
    viewings, now_s = [], 0.0
    for element, actions in scripts:
        viewing = Viewing(now_s, element=element).deliver()
        for name, *arguments in actions:
            viewing.event("tick", **arguments[0]) if name == "state" else getattr(viewing, name)(*arguments)
            if viewing.events[-1].type == "emptied":
                break
        viewings.append(viewing)
        now_s = viewing.now_s
    result = session(*viewings, seconds=seconds)
    assert (result.mos is None) == (result.status != "ok")
    assert all(getattr(result, name) >= 0 for name in NUMBERS if name not in result.unknown)
    assert all(0 <= stall.position_s <= result.played_s and stall.duration_s > 0 for stall in result.stalls)
    assert (result.stall_duration_s or 0) <= (result.watched_s or 0) <= seconds + 0.001
