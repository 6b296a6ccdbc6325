import pytest

from scoring.p1203 import DocumentError, score, score_windows
from scoring.p1203.windows import NON_STANDARD
from tests.scoring.p1203.builders import document, video


def test_each_window_scores_as_a_session_of_its_own():
    stalls = [(0, 2), (300, 4), (350, 6), (610.5, 1)]
    windows = score_windows(document([video(610.5)], stalls=stalls), 300)
    alone = [
        document([video(300)], stalls=[(0, 2), (300, 4)]),
        document([video(300)], stalls=[(50, 6)]),
        document([video(10)], stalls=[(10, 1)]),
    ]
    assert [(window.start_s, window.end_s) for window in windows] == [(0, 300), (300, 600), (600, 610)]
    for window, expected in zip(windows, map(score, alone), strict=True):
        assert window.score.o46 == pytest.approx(expected.o46)
        assert window.score.scope == (NON_STANDARD, *expected.scope)


@pytest.mark.parametrize("seconds", [0, 29, 301])
def test_a_window_must_have_a_validated_length(seconds):
    with pytest.raises(DocumentError, match=f"from 30 to 300 s, got {seconds}"):
        score_windows(document(), seconds)
