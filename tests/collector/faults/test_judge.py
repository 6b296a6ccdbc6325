"""The fault matrix's judge catches each kind of miss, and accepts what the definitions allow."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from benchmarks.testbed.faults.cell import CellOutcome, MatrixCell, replay
from benchmarks.testbed.faults.judge import CellVerdict, MissKind, judge
from benchmarks.testbed.faults.report import CellResult, report
from benchmarks.testbed.faults.truth import Standstill, Truth
from storage.session import Session, Stall

OPENED_AT = datetime(2026, 1, 1, tzinfo=UTC)
FREEZE = Standstill(5.0, 2.0)
OPEN_FREEZE = Standstill(5.0, 4.0, open_at_end=True)


def truth(*standstills, **changes):
    """Motion from 1 s to 9 s, apart from `standstills`."""
    facts = Truth(
        opened_at=OPENED_AT,
        watch_s=8,
        fault_s=0.5,
        motion_start_s=1.0,
        standstills=standstills,
        picture_scale=1.0,
        filmed_until_s=9.5,
        film_lag_s=0.0,
    )
    return replace(facts, **changes)


def session(status, *stalls, **changes):
    measured = Session(
        id="id",
        started_at=OPENED_AT,
        probe="probe",
        target="target",
        url="http://127.0.0.1/",
        status=status,
        device="pc",
        display_width_px=960,
        display_height_px=540,
        stalls=stalls,
    )
    return replace(measured, **changes)


def stall(time_s, duration_s, *, open_at_end=False):
    return Stall(position_s=time_s - 1, duration_s=duration_s, time_s=time_s, open_at_end=open_at_end)


NEVER_STARTED = truth(motion_start_s=None, picture_scale=None)
OPEN_STALL = stall(5, 4, open_at_end=True)
RIGHT = {
    "healthy": (session("ok"), truth()),
    "a stall within the tolerance": (session("ok", stall(5.03, 1.92)), truth(FREEZE)),
    "still waiting": (session("ok", OPEN_STALL), truth(OPEN_FREEZE)),
    "given up": (session("failed", OPEN_STALL), truth(OPEN_FREEZE)),
    "never started": (session("failed"), NEVER_STARTED),
    "a short standstill, left out": (session("ok"), truth(Standstill(5, 0.25))),
    "a short standstill, reported": (session("ok", stall(5, 0.2)), truth(Standstill(5, 0.25))),
    "a clock that started earlier": (
        session("ok", stall(8, 2), started_at=OPENED_AT - timedelta(seconds=3)),
        truth(FREEZE),
    ),
    "inline": (session("ok", shown_width_px=480, shown_height_px=270), truth(picture_scale=0.5)),
}
WRONG = {
    "a stall left out": (session("ok"), truth(FREEZE), [MissKind.HIDDEN]),
    "an open stall left out": (session("ok"), truth(OPEN_FREEZE), [MissKind.HIDDEN]),
    "ok without a start": (session("ok"), NEVER_STARTED, [MissKind.HIDDEN]),
    "a stall at another time": (
        session("ok", stall(2, 2)),
        truth(FREEZE),
        [MissKind.WRONG_STALL, MissKind.HIDDEN],
    ),
    "healthy, with a stall": (session("ok", stall(5, 0.1)), truth(), [MissKind.FLAGGED]),
    "healthy, but failed": (session("failed"), truth(), [MissKind.FLAGGED]),
    "invalid": (session("invalid", OPEN_STALL), truth(OPEN_FREEZE), [MissKind.PROBE_BLAMED]),
    "invalid without a start": (session("invalid"), NEVER_STARTED, [MissKind.PROBE_BLAMED]),
    "failed after recovery": (session("failed", stall(5, 2)), truth(FREEZE), [MissKind.FAILED_WHILE_PLAYING]),
    "failed without its stall": (session("failed"), truth(OPEN_FREEZE), [MissKind.WRONG_STALL]),
    "too short": (session("ok", stall(5, 1.85)), truth(FREEZE), [MissKind.WRONG_STALL]),
    "too long": (session("ok", stall(5, 2.15)), truth(FREEZE), [MissKind.WRONG_STALL]),
    "open, but reported as over": (session("ok", stall(5, 4)), truth(OPEN_FREEZE), [MissKind.WRONG_STALL]),
    "errors that cancel out": (
        session("ok", stall(2, 1.2), stall(5, 1.8)),
        truth(Standstill(2, 1), FREEZE),
        [MissKind.WRONG_STALL, MissKind.WRONG_STALL],
    ),
    "errors that add up": (
        session("ok", stall(2, 1.08), stall(5, 2.08)),
        truth(Standstill(2, 1), FREEZE),
        [MissKind.WRONG_STALL],
    ),
    "inline, but scored as full screen": (
        session("ok", shown_width_px=960, shown_height_px=540),
        truth(picture_scale=0.5),
        [MissKind.WRONG_SIZE],
    ),
    "a fault that never fired": (session("ok"), truth(fault_s=None), [MissKind.NOT_JUDGED]),
    "a browser that closed early": (session("ok"), truth(filmed_until_s=7), [MissKind.NOT_JUDGED]),
}


@pytest.mark.parametrize(("measured", "facts"), RIGHT.values(), ids=RIGHT)
def test_right_session_is_no_miss(measured, facts):
    assert judge("late", measured, facts).misses == ()


@pytest.mark.parametrize(("measured", "facts", "kinds"), WRONG.values(), ids=WRONG)
def test_wrong_session_is_caught(measured, facts, kinds):
    assert [miss.kind for miss in judge("late", measured, facts).misses] == kinds


def test_healthy_stream_that_never_played_proves_nothing():
    assert [miss.kind for miss in judge("none", session("failed"), NEVER_STARTED).misses] == [
        MissKind.NOT_JUDGED
    ]


def test_report_shows_each_miss_and_survives_a_crashed_cell():
    outcome = CellOutcome(session("failed", stall(5, 2.05), failure_reason="it broke"), b"", truth(FREEZE))
    text = report(
        [
            CellResult(MatrixCell("hlsjs", "late"), outcome, judge("late", outcome.session, outcome.truth)),
            CellResult(MatrixCell("hlsjs", "404"), None, CellVerdict(())),
        ]
    )
    assert "| hlsjs | **failed 2.00 +0.05** | no result |" in text
    assert "- failed, though playing at the end: 1" in text
    assert "failure_reason: it broke" in text


def test_missing_fixture_is_an_error_that_says_how_to_record_it(tmp_path):
    with pytest.raises(FileNotFoundError, match="--record --players hlsjs --faults late"):
        replay(MatrixCell("hlsjs", "late"), tmp_path)
