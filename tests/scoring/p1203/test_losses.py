from dataclasses import asdict
from random import Random

import pytest

from scoring.p1203 import DocumentError, explain, score
from scripts.standin_sessions import generate
from tests.scoring.p1203.builders import FLAT_MODEL, audio, document, video


@pytest.mark.parametrize("seed", range(15))
def test_losses_add_up(seed):
    given = generate(Random(seed))
    losses = asdict(explain(given))
    assert losses.pop("best") - sum(losses.values()) == pytest.approx(score(given).o46, abs=1e-12)


@pytest.mark.parametrize(
    ("cause", "given"),
    [
        ("loading", document(stalls=[(0, 10)])),
        ("stalls", document(stalls=[(30, 10)])),
        ("resolution", document([video(resolution="640x360")])),
        ("compression", document([video(bitrate=100)])),
        ("frame_rate", document([video(fps=8)])),
        ("audio", document(audios=[audio(bitrate=8)])),
    ],
)
def test_the_largest_loss_is_the_cause(cause, given):
    losses = asdict(explain(given))
    del losses["best"]
    assert max(losses, key=losses.get) == cause
    assert losses[cause] > 0.2


def test_absent_impairments_cost_exactly_nothing():
    losses = explain(document([video(bitrate=100)], []))
    assert (losses.loading, losses.stalls, losses.resolution, losses.frame_rate, losses.audio) == (0,) * 5


def test_two_impairments_share_their_interaction_equally():
    def o46(*stalls):
        return score(document(audios=[], stalls=stalls), FLAT_MODEL).o46

    # At this bitrate O34 is at its cap, so compression has no part.
    losses = explain(document(audios=[], stalls=[(0, 5), (30, 8)]), FLAT_MODEL)
    assert losses.best == pytest.approx(o46())
    assert losses.loading == pytest.approx((o46() - o46((0, 5)) + o46((30, 8)) - o46((0, 5), (30, 8))) / 2)


def test_given_video_scores_cannot_be_explained():
    with pytest.raises(DocumentError, match=r"needs I13\.segments"):
        explain({"O22": [3] * 60})
