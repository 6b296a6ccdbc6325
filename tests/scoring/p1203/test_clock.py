import math
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.p1203 import DocumentError, score, whole_frame_durations
from scoring.p1203.clock import Clock
from tests.scoring.p1203.builders import FLAT_MODEL, audio, document, video

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
rates = st.sampled_from([0.5, 12.5, 23.976, 24, 25, 29.97, 30000 / 1001, 30, 59.94, 100])
durations = st.sampled_from([0, 1, 2, 2.002, 4, 5.48]) | st.floats(0, 15)
tracks = st.lists(st.tuples(durations, rates), min_size=1, max_size=8)


def frame_by_frame(track):
    """Each frame's start and segment, and the sample times."""
    frames, now = [], 0.0
    for segment, (duration, rate) in enumerate(track):
        for _ in range(int(duration * rate)):
            frames.append((now, segment))
            now += 1 / rate
    return frames, range(1, math.floor(now) + (now % 1 > 0.99) + 1)


@seeded
@given(tracks)
def test_a_sample_takes_the_last_frame_that_starts_before_it(track):
    frames, times = frame_by_frame(track)
    expected = [max(frame for frame in frames if frame[0] < t)[1] for t in times]
    assert Clock(*np.array(track, dtype=float).T).segments.tolist() == expected


@seeded
@given(tracks, st.lists(st.booleans(), min_size=8, max_size=8))
def test_bitrates_are_averaged_within_a_run_and_twenty_seconds(track, switches):
    runs, bitrates = np.cumsum(switches[: len(track)]), 100.0 * np.arange(1, len(track) + 1)
    frames, times = frame_by_frame(track)
    clock = Clock(*np.array(track, dtype=float).T)
    expected = [
        fmean(bitrates[s] for start, s in frames if t - 10 <= start < t + 10 and runs[s] == runs[own])
        for t, own in zip(times, clock.segments, strict=True)
    ]
    assert clock.windowed_bitrates(bitrates, runs).tolist() == pytest.approx(expected)


def test_only_segments_of_one_representation_share_their_bitrate():
    def o22(*segments):
        return score(document(list(segments)), FLAT_MODEL).o22.tolist()

    apart = o22(video(4, bitrate=500), video(4, bitrate=1500))
    assert o22(video(4, bitrate=500, representation=1), video(4, bitrate=1500, representation=2)) == apart
    together = o22(video(4, bitrate=500, representation=1), video(4, bitrate=1500, representation=1))
    assert together == pytest.approx(o22(video(8, bitrate=1000)))


def test_given_durations_lose_frames_as_in_the_reference_and_whole_ones_do_not():
    def seconds(lengths):
        videos = [video(length, fps=29.97) for length in lengths]
        return len(score(document(videos), FLAT_MODEL).o22)

    assert seconds([2.002] * 150) == 295
    assert seconds(whole_frame_durations([2.002] * 150, [29.97] * 150)) == 300


@seeded
@given(tracks, st.integers(1, 50))
def test_whole_frames_keep_the_total_within_a_frame(track, repeats):
    lengths, fps = zip(*track * repeats, strict=True)
    whole = whole_frame_durations(lengths, fps)
    counted = sum(int(length * rate) / rate for length, rate in zip(whole, fps, strict=True))
    assert counted == pytest.approx(sum(whole), abs=1e-9)
    assert -0.001 < counted - sum(lengths) <= 1 / min(fps)


def test_whole_frames_keep_a_stall_at_the_very_end_valid():
    [length] = whole_frame_durations([12.41], [25])
    assert score(document([video(length, fps=25)], [], [(12.41, 5)]), FLAT_MODEL).o23 < 5


@pytest.mark.parametrize(("length", "rate"), [(-1, 30), (math.nan, 30), (2, 0)])
def test_whole_frames_refuse_impossible_values(length, rate):
    with pytest.raises(DocumentError, match="need a duration"):
        whole_frame_durations([length], [rate])


def test_frame_rates_above_120_count_as_120():
    fast, capped = (score(document([video(fps=fps)], [audio()]), FLAT_MODEL) for fps in (240, 120))
    assert fast.o22.tolist() == capped.o22.tolist()
