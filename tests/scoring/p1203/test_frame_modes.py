"""Modes 1 and 3, which read each frame's size or QP."""

import random

import numpy as np
import pytest

from scoring.p1203 import DocumentError, score, score_batch, score_windows
from scoring.p1203.model import trees_model
from scoring.p1203.scale import mos_from_quality
from scoring.p1203.video import loss_of_quant
from storage.errors import InputError
from tests.scoring.p1203.builders import FLAT_MODEL, document, video
from tests.shared_data import reference_cases, shared_path


def frame(kind="Non-I", size=5000, qps=(30,)):
    return {"frameType": kind, "frameSize": size, "qpValues": list(qps)}


def with_frames(frames, **changes):
    return document([video(len(frames) / 30, frames=frames, **changes)], audios=[])


@pytest.mark.parametrize(("mode", "count"), [(1, 90), (3, 30)])
def test_scores_match_the_reference(mode, count):
    trees = trees_model(shared_path("p1203", "forest"), "a test")
    inputs, expectations = zip(*reference_cases(f"p1203-mode{mode}"), strict=True)
    assert len(inputs) == count
    for expected, result in zip(expectations, score_batch(inputs, trees, mode=mode), strict=True):
        for key in ("O22", "O23", "O35", "O46"):
            np.testing.assert_allclose(getattr(result, key.lower()), expected[key], rtol=0, atol=1e-6)
        assert result.model == f"p1203-mode{mode}-trees-v1"


def test_mode_1_gives_the_worked_value():
    # After the headers, each second has 4,000 kbit in frames of which the I-frame is 10 times the others.
    other = 500_000 / 39
    first = [frame("I", 10 * other + 800), *[frame(size=other + 800)] * 29]
    # The running sum of 30 frames falls just short of 1 s, so the next one counts as in the first second too.
    second = [frame("I", 10 * other + 800), *[frame(size=other + 11)] * 29]
    later = [frame("I", 10 * other + 55), *second[1:]]
    result = score(with_frames(first + second + later * 3), FLAT_MODEL, mode=1)
    assert result.o22 == pytest.approx([4.033071] * 5, abs=1e-6)
    assert not any("Mode 0" in note for note in result.scope)


def test_mode_3_lists_qps_as_the_standard_does():
    draw = random.Random(3)
    for _ in range(200):
        intra_share = draw.choice([0.1, 0.5])
        frames = [
            frame(
                "I" if draw.random() < intra_share else "P",
                qps=draw.sample(range(52), draw.choice([1, 1, 3])),
            )
            for _ in range(28)
        ] + [frame(), frame()]
        listed = []
        for each in frames:
            if each["frameType"] != "I":
                listed += each["qpValues"]
            elif len(listed) > 1:
                listed[-1] = listed[-2]
            else:
                listed = []
        expected = mos_from_quality(100 - loss_of_quant(np.mean(listed) / 51))
        assert score(with_frames(frames), FLAT_MODEL, mode=3).o22 == pytest.approx([expected])


@pytest.mark.parametrize(("mode", "frames"), [(1, [frame(size=700)] * 30), (3, [frame("I")] * 30)])
def test_frames_that_tell_nothing_are_scored_in_mode_0(mode, frames):
    result = score(with_frames(frames), FLAT_MODEL, mode=mode)
    assert result.o46 == score(with_frames(frames), FLAT_MODEL).o46
    assert "The frames tell too little of 1 s, which were scored in Mode 0." in result.scope


def test_windows_are_scored_in_the_mode():
    given = with_frames([frame(qps=[20])] * 1800 + [frame(qps=[45])] * 1800)
    first, second = score_windows(given, 60, FLAT_MODEL, mode=3)
    assert first.score.o46 > second.score.o46 + 1


@pytest.mark.parametrize(
    ("mode", "given", "message"),
    [
        (1, document(), r"I13.segments\[0\].frames must be a list with each frame's frameType and frameSize"),
        (3, {"O22": [4.0] * 5}, "Mode 3 needs I13.segments"),
        (1, with_frames([frame()] * 30, codec="vp9"), "codec must be h264 in Modes 1 and 3, got 'vp9'"),
        (1, with_frames([frame()] * 29 + [7]), r"frames\[29\] must be an object"),
        (1, with_frames([frame("key")] * 30), r"frames\[0\].frameType must be I, Non-I, P or B"),
        (1, with_frames([frame(size=-1)] * 30), r"frames\[0\].frameSize must be a number from 0"),
        (3, with_frames([frame(qps=[])] * 30), r"frames\[0\].qpValues must be a list of at least one"),
        (3, with_frames([frame(qps=[30, 52])] * 30), r"qpValues\[1\] must be a number from 0 to 51"),
        (3, with_frames([frame(qps=[float("nan")])] * 30), r"qpValues\[0\] must be a number"),
        (3, document([video(frames=[frame()] * 5)]), "at least 1 s of whole frames"),
    ],
)
def test_bad_input_is_named(mode, given, message):
    with pytest.raises(DocumentError, match=message):
        score(given, FLAT_MODEL, mode=mode)


def test_there_is_no_mode_2():
    with pytest.raises(InputError, match="must be 0, 1 or 3, got 2"):
        score(document(), FLAT_MODEL, mode=2)
