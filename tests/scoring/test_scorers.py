"""What holds for every model and mode."""

import math

import pytest

from scoring.p1203 import DocumentError
from scoring.scorers import load_scorer
from storage.errors import InputError
from tests.scoring.p1203.builders import document, video
from tests.scoring.p1203.test_document import places

ODD_VALUES = [None, 0, 1, -1, 1e-300, 0.01, 999, 10**400, math.nan, True, "", "7", [], [[]], {}]


@pytest.mark.parametrize(
    ("model", "mode"), [("p1203", 1), ("p1203", 3), ("avqbits", 1), ("avqbits", 3), ("extended", None)]
)
def test_any_value_anywhere_is_scored_or_refused(model, mode):
    frames = [{"frameType": kind, "frameSize": 9000, "qpValues": [30]} for kind in "IP"]
    segment = video(1, fps=2, frames=frames, qp=30, bit_depth=8, representation=1)
    given = document([segment], audios=[], stalls=[(1, 1)])
    scorer = load_scorer(model, mode)
    assert 1 <= scorer.score(given).o46 <= 5
    for parent, key in list(places(given)):
        usual = parent[key]
        for parent[key] in ODD_VALUES:
            try:
                result = scorer.score(given)
            except DocumentError:
                continue
            assert 1 <= result.o46 <= 5, (key, parent[key])
        parent[key] = usual


def test_an_unknown_model_is_named():
    with pytest.raises(InputError, match="must be p1203, avqbits or extended, got 'vmaf'"):
        load_scorer("vmaf")
