import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.p1203 import DocumentError, score
from scoring.p1203.integration import integrate
from scoring.p1203.records import SecondScores
from tests.scoring.p1203.builders import FLAT_MODEL, audio, document, video

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)
plateaus = st.lists(st.tuples(st.floats(1, 5), st.integers(1, 9)), min_size=1, max_size=40)
tracks = plateaus.map(lambda pairs: np.repeat(*zip(*pairs, strict=True)))


def plain_o35(o21, o22):
    """The equations for one session, with loops."""
    t = min(len(o21), len(o22))
    a, v, i = o21[:t], o22[:t], np.arange(t)
    o34 = np.clip(-0.00069084 + 0.15374283 * a + 0.97153861 * v + 0.02461776 * a * v, 1, 5)
    late = 0.00666620027943848 + 0.0000404018840273729 * np.exp(i / (0.156497800436237 * t))
    base = np.average(o34, weights=late * (0.143179744942738 - 0.0238641564518876 * o34))
    recency = 1.87403625 - 0.87403625 * 2 ** (-(t - 1 - i) / 7.85416481)
    result = base - 0.0185382 * max(0, -np.percentile((o34 - base) * recency, 10))

    changes = np.diff(np.convolve(np.pad(o22, 4, mode="edge"), [0.2] * 5, mode="valid")[::3])
    turns, direction = [], 0
    for index, change in enumerate(changes):
        now = 1 if change > 0.2 else 0 if abs(change) < 0.2 else -1
        if now not in (0, direction):
            turns.append(index)
            direction = now
    longest = 3 * max(after - before for before, after in pairwise([0, *turns, len(changes)]))
    spread, rate = np.ptp(o22), np.sum(np.abs(np.diff(v)) > 0.2) / t
    if longest / t < 0.25:
        result -= np.clip(0.17332553 * spread * rate - 0.01035647, 0, 0.5)
        if longest < 30:
            size = max(0, 1 + math.log10(spread + 0.001))
            result -= min(size * math.exp(0.6775608 * len(turns) - 8.05533303), 1.5)
    return result


@seeded
@given(st.lists(st.tuples(tracks, tracks), min_size=1, max_size=4))
def test_a_batch_follows_the_plain_equations(pairs):
    result = integrate([SecondScores(o21, o22, []) for o21, o22 in pairs])
    for (o21, o22), o35, features in zip(pairs, result.o35, result.features, strict=True):
        assert o35 == pytest.approx(plain_o35(o21, o22), abs=1e-9)
        thirds = o22.round(3).repeat(3).reshape(3, -1).mean(axis=1)
        halves = o21.round(3).repeat(2).reshape(2, -1).mean(axis=1)
        assert features[5:13] == pytest.approx([*thirds, *np.percentile(o22.round(3), [1, 5, 10]), *halves])


@pytest.mark.parametrize("cycles", [3, 5, 6, 20])
def test_oscillating_quality_follows_the_plain_equations(cycles):
    o22 = np.tile(np.repeat([4.0, 2.1], 6), cycles)
    o21 = np.full(len(o22), 4.0)
    assert integrate([SecondScores(o21, o22, [])]).o35[0] == pytest.approx(plain_o35(o21, o22))


def test_hours_of_oscillation_do_not_overflow():
    result = score({"O22": ([4.0] * 6 + [2.0] * 6) * 1000}, FLAT_MODEL)
    assert result.o46 == pytest.approx(0.02833052 + 0.98117059 * (0.75 * max(result.o35, 1) + 0.75))


def test_a_steady_session_with_stalls_by_hand():
    result = score({"O21": [4] * 40, "O22": [3] * 40, "I23": {"stalling": [[0, 3], [30, 2]]}}, FLAT_MODEL)
    length = 3 * (0.48412879 + 0.51587121 / 16) + 2 * (0.48412879 + 0.51587121 / 2)
    index = math.exp(-2 / 9.35158684 - length / 36.756326 - 30 / 442.270232)
    assert result.o34 == pytest.approx([3.82430943] * 40)
    assert result.o35 == pytest.approx(3.82430943)
    assert result.o23 == pytest.approx(1 + 4 * index)
    assert result.o46 == pytest.approx(0.02833052 + 0.98117059 * (0.75 * (1 + 2.82430943 * index) + 0.75))


def test_stall_features():
    track = np.full(40, 3.0)
    lines = [SecondScores(track, track, stalls) for stalls in ([(0, 3), (10, 2), (30, 5)], [(0, 6)], [])]
    expected = [[2, 8, 0.05, 0.2, 10, 40], [0, 2, 0, 0.05, 40, 40], [0, 0, 0, 0, 40, 40]]
    np.testing.assert_allclose(integrate(lines).features[:, [0, 1, 2, 3, 4, 13]], expected)


def o23(videos, audios, stalls):
    return score(document(videos, audios, stalls), FLAT_MODEL).o23


def test_a_first_stall_midway_is_not_moved_to_the_start():
    weight = 0.48412879 + 0.51587121 / 2
    expected = 1 + 4 * math.exp(-1 / 9.35158684 - 4 * weight / (0.91890815 * 60))
    assert o23(None, None, [(50, 4)]) == pytest.approx(expected)
    assert o23(None, None, [(0, 0), (50, 4)]) == pytest.approx(expected)


@pytest.mark.parametrize("position", [12.2, 12.4, 12.4009])
def test_a_stall_after_the_last_whole_second_counts(position):
    assert o23([video(12.4)], None, [(position, 20)]) == o23([video(12.4)], None, [(12, 20)]) < 2


def test_a_stall_is_refused_only_past_the_longer_track():
    assert o23([video(12)], [audio(14)], [(14, 2)]) == o23([video(12)], [audio(14)], [(12, 2)])
    with pytest.raises(DocumentError, match=r"stalling\[0\] position .* ends at 14 s, got 14.002"):
        o23([video(12)], [audio(14)], [(14.002, 2)])


def test_the_order_of_stalls_does_not_matter():
    assert o23(None, None, [(50, 4), (0, 1), (9, 2)]) == o23(None, None, [(0, 1), (9, 2), (50, 4)])


def test_stalls_count_without_audio():
    videos = [video(10), video(10)]
    assert o23(videos, [], [(0, 1), (10, 11)]) == o23(videos, None, [(0, 1), (10, 11)]) < 3.5
    silent = score(document([video(resolution="640x360")], []), FLAT_MODEL)
    assert len(silent.o21) == 0
    assert silent.o46 == score({"O21": [5] * 60, "O22": silent.o22}, FLAT_MODEL).o46
