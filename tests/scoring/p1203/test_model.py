"""The trees, the stand-in and the choice between them."""

import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.p1203 import ForestError, load_model, score
from scoring.p1203.model import FOREST_VARIABLE, STANDIN_NAME, TREES_NAME, standin_model
from scoring.p1203.standin import HALF_POINTS, read_standin
from tests.scoring.p1203.builders import document, install_package, video, write_forest

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)


@pytest.fixture
def forest(tmp_path, monkeypatch):
    folder = write_forest(tmp_path / "forest")
    monkeypatch.setenv(FOREST_VARIABLE, str(folder))
    return folder


def test_trees_go_left_only_below_the_value_and_are_averaged(forest):
    features = np.zeros((3, 14))
    features[1:, 0], features[:, 13] = 1, [60, 59, 60]
    assert load_model().predict(features) == pytest.approx([4.105, 3, 2])


def test_other_trees_do_not_pass_for_the_standard_ones(forest):
    assert score(document()).model.startswith(f"{TREES_NAME}+custom.")


def test_without_trees_the_standin_scores():
    assert score(document()).model == STANDIN_NAME


def test_an_installed_package_gives_its_trees_without_being_imported(tmp_path, monkeypatch):
    trees = write_forest(install_package(tmp_path, monkeypatch, "raise RuntimeError") / "trees")
    assert str(trees) in load_model().origin
    assert "itu_p1203" not in sys.modules


def test_the_variable_wins_over_a_package_and_a_package_without_trees_is_an_error(
    forest, tmp_path, monkeypatch
):
    install_package(tmp_path, monkeypatch, "")
    assert str(forest) in load_model().origin
    monkeypatch.delenv(FOREST_VARIABLE)
    with pytest.raises(ForestError, match=r"installed itu_p1203 .* lacks 20"):
        load_model()


def test_a_missing_folder_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv(FOREST_VARIABLE, str(tmp_path / "nowhere"))
    with pytest.raises(ForestError, match=f"{FOREST_VARIABLE} .*nowhere"):
        load_model()


def test_a_missing_tree_is_an_error(forest):
    (forest / "tree7.csv").unlink()
    with pytest.raises(ForestError, match=r"lacks 1 of the 20 trees, such as tree7\.csv"):
        load_model()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a whole tree"),
        (b"\xff\xfe\x00", "save it as UTF-8"),
        (b"<html>", "line 1: expected node, feature"),
        (b"0,0,1,1,2\n1,-1,3,-1,-1\n", "not a whole tree"),
        (b"0,0,1,0,0\n", "children must be later"),
        (b"0,14,1,1,2\n", "feature from 0 to 13"),
        (b"0,0,nan,1,2\n", "finite value"),
        (b"0,-1,9,-1,-1\n", "score from 1 to 5"),
        (b"1,-1,3,-1,-1\n", "expected node 0"),
    ],
)
def test_a_corrupt_tree_is_an_error(forest, content, message):
    (forest / "tree3.csv").write_bytes(content)
    with pytest.raises(ForestError, match=message) as error:
        load_model()
    assert "tree3.csv" in str(error.value)


def test_the_standin_has_at_most_300_coefficients():
    assert sum(np.count_nonzero(part) for part in vars(read_standin()).values()) + len(HALF_POINTS) <= 300


@seeded
@given(
    st.integers(1, 3000),
    st.floats(0, 1),
    st.floats(0.01, 8000),
    st.floats(1, 10),
    st.floats(1, 5),
    st.integers(0, 200),
)
def test_a_longer_stall_never_raises_the_standins_score(seconds, where, length, factor, quality, others):
    def o46(length_s):
        stalls = [[where * seconds, length_s]] + [[seconds * n / 200, 1] for n in range(others)]
        return score({"O22": np.full(seconds, quality), "I23": {"stalling": stalls}}, standin_model()).o46

    assert 1 <= o46(length * factor) <= o46(length) + 1e-12 <= 5


def test_the_standin_orders_plain_cases():
    good, loading = document(), document(stalls=[(0, 10)])
    stalling = document(stalls=[(0, 10), (20, 10), (40, 10)])
    awful = document([video(resolution="426x240", bitrate=100)], stalls=[(0, 10), (20, 10), (40, 10)])
    scores = [score(one).o46 for one in (good, loading, stalling, awful)]
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > 4.7
    assert scores[-1] < 1.7
