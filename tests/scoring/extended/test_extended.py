"""The properties that the extended score promises."""

import copy
import math
import random
from dataclasses import asdict

import numpy as np
import pytest

from scoring.extended.equations import read_coefficients
from scoring.extended.scorer import ExtendedScorer
from scoring.p1203 import DocumentError
from tests.scoring.p1203.builders import audio, document, video

SCORER = ExtendedScorer()
TOP_QPS = {"h264": 51, "h265": 51, "vp9": 255, "av1": 255}
SIZES = ["160x90", "640x360", "720x1280", "1920x1080", "3840x2160", "7680x4320"]


def mos(*videos, **settings):
    return SCORER.score(document(list(videos), **settings)).o46


def random_session(draw):
    videos = []
    for _ in range(draw.randint(1, 8)):
        codec = draw.choice(list(TOP_QPS))
        videos.append(
            video(
                draw.choice([2, 3, 10, 200]),
                codec=codec,
                resolution=draw.choice(SIZES),
                fps=draw.choice([1, 15, 24, 30, 60, 120]),
                bitrate=10 ** draw.uniform(-2, 4),
                qp=draw.choice([None, draw.uniform(0, TOP_QPS[codec])]),
                bit_depth=draw.choice([8, 10]),
                representation="one",
            )
        )
    end_s = sum(each["duration"] for each in videos)
    stalls = [(0, draw.expovariate(0.3))]
    stalls += [(draw.uniform(0, end_s), 10 ** draw.uniform(-2, 3)) for _ in range(draw.randint(0, 4))]
    audios = draw.choice([[], [audio(end_s, bitrate=draw.uniform(8, 200))]])
    return document(videos, audios, stalls, draw.choice(["pc", "mobile"]), draw.choice(SIZES))


def raise_a_bitrate(session, draw):
    segments = draw.choice(
        [session["I13"]["segments"], session["I11"]["segments"] or session["I13"]["segments"]]
    )
    draw.choice(segments)["bitrate"] *= draw.choice([1.001, 2])


def lower_a_qp(session, draw):
    segment = draw.choice(session["I13"]["segments"])
    if segment["qp"] is not None:
        segment["qp"] *= draw.choice([0, 0.8, 0.999])


def shorten_a_stall(session, draw):
    draw.choice(session["I23"]["stalling"])[1] *= draw.choice([0, 0.5, 0.999])


@pytest.mark.parametrize("improve", [raise_a_bitrate, lower_a_qp, shorten_a_stall])
def test_an_improvement_never_lowers_a_score(improve):
    draw = random.Random(19)
    sessions = [random_session(draw) for _ in range(400)]
    improved = copy.deepcopy(sessions)
    for session in improved:
        improve(session, draw)
    gains = []
    for before, after in zip(SCORER.score_batch(sessions), SCORER.score_batch(improved), strict=True):
        assert 1 <= before.o46 <= after.o46 + 1e-12 <= 5 + 1e-12
        assert (before.o22 <= after.o22).all()
        gains.append(after.o46 - before.o46)
    assert np.mean(np.array(gains) > 1e-9) > 0.2


def test_the_coefficients_are_few_and_keep_the_score_monotonic():
    coefficients = asdict(read_coefficients())
    assert len(coefficients) <= 100
    assert min(coefficients.values()) >= 0
    assert max(value for name, value in coefficients.items() if name.endswith("_share")) <= 1


def test_a_batch_scores_as_single_sessions_do():
    draw = random.Random(1)
    sessions = [random_session(draw) for _ in range(30)]
    singly = [SCORER.score(session).o46 for session in sessions]
    assert [result.o46 for result in SCORER.score_batch(sessions)] == pytest.approx(singly, abs=1e-12)


def test_a_steady_session_scores_what_its_seconds_do():
    result = SCORER.score(document([video(8, qp=30)], audios=[]))
    assert result.o22 == pytest.approx([result.o46] * 8)
    assert mos(video(8, qp=30)) == result.o46  # with transparent audio
    assert mos(video(8, qp=30), audios=[audio(8, bitrate=24)]) < result.o46 - 0.2


def test_clean_calm_video_beats_blocky_video_with_ten_times_the_bits():
    assert mos(video(bitrate=200, qp=20)) > mos(video(bitrate=2000, qp=44)) + 0.5


@pytest.mark.parametrize(("codec", "fine", "coarse"), [("h264", 20, 35), ("h265", 20, 35), ("av1", 60, 180)])
def test_the_score_from_metadata_lies_between_those_of_usual_qps(codec, fine, coarse):
    scores = [mos(video(codec=codec, bitrate=1500, qp=qp)) for qp in (fine, None, coarse)]
    assert scores[0] > scores[1] > scores[2]


def test_only_a_picture_that_is_enlarged_loses_for_its_size():
    small = video(resolution="640x360", bitrate=900, qp=24)
    scores = [mos(small, display=size) for size in ("320x180", "640x360", "1920x1080", "3840x2160")]
    assert scores[0] == scores[1] > scores[2] > scores[3]
    assert mos(small, device="mobile") >= scores[2]


def test_a_session_that_mostly_waits_is_bad():
    assert mos(video(2), stalls=[(2, 28)]) < 1.2
    assert mos(video(30), stalls=[(0, 30)]) < mos(video(30)) - 0.3


def test_an_hour_scores_about_as_its_parts_do():
    def with_a_stall_a_minute(minutes):
        stalls = [(60 * minute + 30, 2) for minute in range(minutes)]
        return SCORER.score(document([video(60 * minutes)], stalls=stalls))

    hour = with_a_stall_a_minute(60)
    assert hour.o46 == pytest.approx(with_a_stall_a_minute(5).o46, abs=0.02)
    assert "The session is longer than any that viewers rated (3600 s)." in hour.scope


@pytest.mark.parametrize(("known_s", "basis"), [(0, "metadata"), (4, "metadata"), (5, "qp"), (10, "qp")])
def test_the_basis_is_that_of_most_seconds(known_s, basis):
    result = SCORER.score(document([video(known_s, qp=45, fps=32), video(10 - known_s, fps=32)]))
    assert result.basis == basis
    assert (result.o22 < mos(video()) - 0.5).sum() == known_s
    assert any("is unknown" in note for note in result.scope) == (0 < known_s < 10)


def test_the_qp_of_an_unknown_codec_is_not_used():
    assert SCORER.score(document([video(codec="vp8", qp=100)])).basis == "metadata"


@pytest.mark.parametrize(
    ("given", "message"),
    [({"O22": [4.0]}, "needs I13.segments"), (document([video(qp=math.nan)]), "qp must be a number")],
)
def test_bad_input_is_named(given, message):
    with pytest.raises(DocumentError, match=message):
        SCORER.score(given)
