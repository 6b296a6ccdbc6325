"""AVQBits, against the scores of its makers' code and against worked values."""

import math

import numpy as np
import pytest

from scoring.avqbits import video as avqbits
from scoring.avqbits.scorer import AvqbitsScorer
from scoring.p1203 import DocumentError
from scoring.p1203.model import trees_model
from scoring.p1203.video import CODECS
from tests.scoring.p1203.builders import FLAT_MODEL, document, video
from tests.shared_data import reference_cases, shared_path

FRAMES = [{"frameType": "I", "frameSize": 80_000}] + [{"frameType": "P", "frameSize": 8000}] * 29


def pixels(size):
    return math.prod(map(int, size.split("x")))


@pytest.mark.parametrize(
    ("name", "mode", "count"), [("metadata", 0, 450), ("frame-size", 1, 300), ("quantiser", 3, 450)]
)
def test_picture_scores_match_the_reference(name, mode, count):
    inputs, expectations = zip(*reference_cases(name), strict=True)
    assert len(inputs) == count

    def column(key, convert=float):
        return np.array([convert(given[key]) for given in inputs])

    codecs, devices = column("codec", list(CODECS).index), column("device", ["pc", "mobile"].index)
    pictures = avqbits.Pictures(column("fps"), column("resolution", pixels), codecs, devices)
    if mode == 0:
        coding_mos = avqbits.coding_mos_from_metadata(pictures, column("bitrate"))
    elif mode == 1:
        others = np.array([np.delete(given["frame_bytes"], given["key_frames"]).mean() for given in inputs])
        intra = np.array([np.take(given["frame_bytes"], given["key_frames"]).mean() for given in inputs])
        coding_mos = avqbits.coding_mos_from_frame_sizes(pictures, others, intra / others)
    else:
        coding_mos = avqbits.coding_mos_from_qp(pictures, column("qp_mean"), column("bit_depth"))
    scores = avqbits.picture_score(pictures, coding_mos, column("display", pixels), mode)
    np.testing.assert_allclose(scores, [expected["score"] for expected in expectations], rtol=0, atol=1e-6)


def test_sessions_match_the_reference():
    scorer = AvqbitsScorer(trees_model(shared_path("p1203", "forest"), "a test"))
    inputs, expectations = zip(*reference_cases("sessions"), strict=True)
    assert len(inputs) == 60
    for expected, result in zip(expectations, scorer.score_batch(inputs), strict=True):
        for key, value in expected.items():
            np.testing.assert_allclose(getattr(result, key.lower()), value, rtol=0, atol=1e-6, err_msg=key)
        assert result.model == "avqbits-mode0-trees-v1"


@pytest.mark.parametrize(
    ("device", "codec", "size", "fps", "kbps", "qp", "by_mode"),
    [
        ("pc", "h264", "1920x1080", 30, 4000, 27, (3.800509, 3.477566, 3.537082)),
        ("mobile", "hvc1.1.6.L93", "3840x2160", 60, 12000, 30, (4.252326, 3.824664, 4.536235)),
        ("mobile", "vp9", "1080x1920", 30, 1500, 140, (4.193599, 4.250705, 4.162883)),
        ("pc", "av1", "1280x720", 60, 900, 150, (2.945252, 3.475265, 3.337631)),
    ],
)
def test_each_mode_gives_the_worked_value_whatever_the_display(device, codec, size, fps, kbps, qp, by_mode):
    segment = video(2, codec=codec, resolution=size, fps=fps, bitrate=kbps, qp=qp, frames=FRAMES)
    for mode, expected in zip((0, 1, 3), by_mode, strict=True):
        result = AvqbitsScorer(FLAT_MODEL, mode).score(document([segment], device=device, display="640x360"))
        assert 1 + (result.o22 - 1) * 8 / 7 == pytest.approx([expected] * 2, abs=1e-6)
        assert any("as seen on AVQBits' own display" in note for note in result.scope)
        assert any("This rule is qoelab's own" in note for note in result.scope) == (codec == "av1")
        assert any("QP was not used" in note for note in result.scope) == (mode != 3)


def test_a_segment_without_an_i_frame_is_scored_from_metadata():
    given = document([video(frames=FRAMES[1:])])
    result = AvqbitsScorer(FLAT_MODEL, 1).score(given)
    assert result.o46 == AvqbitsScorer(FLAT_MODEL).score(given).o46
    assert "The segments of 60 s lack I-frames or others, and were scored in Mode 0." in result.scope


def test_h264_counts_its_qp_from_the_bottom_of_each_bit_depth():
    ten, twelve = AvqbitsScorer(FLAT_MODEL, 3).score_batch(
        [document([video(qp=42, bit_depth=10)]), document([video(qp=54, bit_depth=12)])]
    )
    assert ten.o46 == twelve.o46


@pytest.mark.parametrize(
    ("segment", "message"),
    [
        (video(), r"I13.segments\[0\].qp must be the segment's mean QP in Mode 3, got nothing"),
        (video(qp=140), "qp must be a number from 0 to 51 for h264 at 8 bits, got 140"),
        (video(qp="27"), "qp must be a number"),
        (video(qp=27, bit_depth=24), "bit_depth must be 8, 9, 10, 12, 14 or 16, got 24"),
        (video(qp=27, codec="vp8"), "codec must be h264, h265, h266, vp9 or av1 in Mode 3"),
    ],
)
def test_bad_input_is_named(segment, message):
    with pytest.raises(DocumentError, match=message):
        AvqbitsScorer(FLAT_MODEL, 3).score(document([segment]))
