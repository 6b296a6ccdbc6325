"""Replays every cell of the fault matrix, with no browser. `python -m benchmarks.faults` records them."""

import pytest

from benchmarks.testbed.faults.cell import MatrixCell, replay
from benchmarks.testbed.faults.judge import judge
from benchmarks.testbed.faults.origin import FAULTS
from benchmarks.testbed.faults.players import PLAYERS


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("player", PLAYERS)
def test_session_agrees_with_the_pixels(player, fault):
    outcome = replay(MatrixCell(player, fault))
    assert judge(fault, outcome.session, outcome.truth).misses == (), outcome.session.failure_reason
    # With no playlist, a stale stream is a reply that falls silent.
    is_silent = fault == "late" or (player, fault) == ("mpegts", "stale")
    causes = {stall.cause for stall in outcome.session.stalls}
    if outcome.session.status == "failed":
        causes.add(outcome.session.cause)
    assert causes <= {"server" if is_silent else "service"}
