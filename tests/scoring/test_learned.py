import json

import numpy as np
import pytest

from modeling.models.boosted import make_classifier, make_regressor, trees_of
from modeling.prediction.model import MosModel
from scoring.learned import files
from scoring.learned.trees import Trees
from scoring.warning.model import WarningModel
from storage.errors import InputError
from tests.learned import starving_model


@pytest.mark.parametrize("leaves", [2, 7, 16])
@pytest.mark.parametrize("classifies", [False, True])
def test_saved_trees_predict_as_lightgbms_do(leaves, classifies):
    random = np.random.default_rng(leaves)
    X = random.normal(size=(900, 4)).round(1)
    X[:, :2][random.random((900, 2)) < 0.2] = np.nan
    y = np.nan_to_num(X[:, 0] * X[:, 2]) + 3 * np.isnan(X[:, 1]) + X[:, 2]
    if classifies:
        model = make_classifier(leaves, seed=0, rounds=30).fit(X, y > 1)
    else:
        model = make_regressor(leaves, rows=300, seed=0, rounds=30).fit(X, y)
    trees = Trees.model_validate_json(trees_of(model).model_dump_json())
    on_thresholds = random.choice([value for tree in trees.trees for value in tree.threshold], (300, 4))
    on_thresholds[abs(on_thresholds) < 1e-30] = 0  # LightGBM reads anything so small as 0
    rows = np.vstack([X, on_thresholds, [[np.nan, np.nan, 0, 0]], np.full((1, 4), -np.inf)])
    assert trees.predict(rows) == pytest.approx(model.predict(rows, raw_score=True), abs=1e-9)
    assert trees.mean == pytest.approx(model.predict(X, raw_score=True).mean())


@pytest.mark.parametrize("commoner", [0, 1])
def test_a_value_that_no_training_row_lacked_goes_the_way_of_most_rows(commoner):
    X = np.arange(1.0, 101)[:, None]
    y = X[:, 0] > (20 if commoner else 80)
    trees = trees_of(make_regressor(2, rows=100, seed=0).fit(X, y))
    assert trees.predict(np.array([[np.nan]])) == pytest.approx([commoner], abs=0.05)


def test_columns_that_are_empty_or_constant_give_the_mean():
    X = np.column_stack([np.full(50, np.nan), np.ones(50)])
    trees = trees_of(make_regressor(3, rows=50, seed=2**32).fit(X, np.arange(50.0)))
    assert trees.predict(X[:1]) == pytest.approx([24.5])


def test_a_tree_is_saved_under_the_keys_of_format_1():
    saved = json.loads(starving_model().model_dump_json())
    assert list(saved["trouble"]["trees"][0]) == ["feature", "threshold", "gap_left", "value"]


def changed(**fields):
    return json.dumps(starving_model().model_dump(mode="json") | fields).encode()


def with_tree(**fields):
    tree = starving_model().trouble.trees[0].model_dump() | fields
    return changed(trouble=starving_model().trouble.model_dump() | {"trees": [tree]})


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x80\x04cos\nsystem\n", "not text in UTF-8"),
        (b"", "damaged"),
        (b"[" * 100_000, "damaged"),
        (b"{}", "takes one from `qoelab train --warning`"),
        (changed()[:-40], "damaged"),
        (changed(format=2), "newer qoelab"),
        (with_tree(feature=[0, 0, -1]), "make no tree"),
        (with_tree(feature=[-1, 0, -1]), "make no tree"),
        (with_tree(feature=[999, -1, -1]), "not there"),
        (with_tree(value=[0, float("nan"), 0]), "finite"),
        (b" " * (files.MAX_BYTES + 1), "over the limit of 20 MB"),
    ],
    ids=range(11),
)
def test_a_file_that_is_no_model_is_refused_with_its_cause(tmp_path, data, cause):
    (tmp_path / "m").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        files.read_model(tmp_path / "m", WarningModel)


def test_a_model_survives_an_editor_and_is_not_taken_for_the_other_kind(tmp_path):
    model = starving_model()
    (tmp_path / "m").write_text(model.model_dump_json(indent=2), encoding="utf-8-sig", newline="\r\n")
    assert files.read_model(tmp_path / "m", WarningModel) == model
    with pytest.raises(InputError, match="takes one from `qoelab train`"):
        files.read_model(tmp_path / "m", MosModel)
