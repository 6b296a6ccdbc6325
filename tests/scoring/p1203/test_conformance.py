"""Against the scores of itu-p1203 1.10.0."""

import json

import numpy as np
import pytest

from scoring.p1203 import score, score_batch
from scoring.p1203.model import TREES_NAME, standin_model, trees_model
from tests.scoring.p1203.builders import document, video
from tests.shared_data import shared_path


@pytest.fixture(scope="module")
def trees():
    return trees_model(shared_path("p1203", "forest"), "a test")


def generated_cases():
    lines = shared_path("p1203", "reference-scores.jsonl").read_text().splitlines()
    return [(case["input"], case["expected"]) for case in map(json.loads, lines)]


def example_cases():
    expected = json.loads(shared_path("p1203", "examples-expected.json").read_text())
    return [(json.loads(shared_path("p1203", "examples", n).read_text()), e) for n, e in expected.items()]


def open_data_cases():
    files = sorted(shared_path("data", "p1203-open", "mode0").glob("*.json"))
    return [(json.loads(file.read_text()), None) for file in files]


@pytest.mark.parametrize(("cases", "count"), [(generated_cases, 240), (example_cases, 12)])
def test_scores_match_the_reference(trees, cases, count):
    inputs, expectations = zip(*cases(), strict=True)
    assert len(inputs) == count
    for given, expected, result in zip(inputs, expectations, score_batch(inputs, trees), strict=True):
        tolerance = 1e-3 if "representation" in json.dumps(given) else 1e-6
        for key, value in expected.items():
            np.testing.assert_allclose(
                getattr(result, key.lower()), value, rtol=0, atol=tolerance, err_msg=key
            )
        assert result.model == TREES_NAME


def test_a_session_that_ends_stalled_scores_the_known_value(trees):
    assert score(document([video(12.4)], stalls=[(0, 1)]), trees).o46 == pytest.approx(4.33, abs=0.005)
    stalled = document([video(12.4)], stalls=[(0, 1), (12.4, 20)])
    assert score(stalled, trees).o46 == pytest.approx(1.90, abs=0.005)


@pytest.mark.parametrize("cases", [generated_cases, open_data_cases])
def test_the_standin_is_close_to_the_trees(trees, cases):
    inputs = [given for given, _ in cases()]
    exact, close = (np.array([s.o46 for s in score_batch(inputs, m)]) for m in (trees, standin_model()))
    assert np.sqrt(np.mean((close - exact) ** 2)) <= 0.04
    assert np.abs(close - exact).max() <= 0.15
