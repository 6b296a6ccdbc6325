import json

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from modeling.models.boosted import trees_of
from modeling.prediction.model import MosModel
from scoring.learned import files
from scoring.learned.trees import Trees
from scoring.warning.model import WarningModel
from storage.errors import InputError
from tests.learned import starving_model


@pytest.mark.parametrize("leaves", [2, 7, 16])
def test_saved_trees_predict_as_scikit_learns_do(leaves):
    random = np.random.default_rng(leaves)
    X = random.normal(size=(900, 4)).round(1)
    X[:, :2][random.random((900, 2)) < 0.2] = np.nan
    y = np.nan_to_num(X[:, 0] * X[:, 2]) + 3 * np.isnan(X[:, 1]) + X[:, 2]
    model = HistGradientBoostingRegressor(max_iter=30, max_leaf_nodes=leaves, min_samples_leaf=5).fit(X, y)
    trees = Trees.model_validate_json(trees_of(model).model_dump_json())
    on_thresholds = random.choice([value for tree in trees.trees for value in tree.threshold], (300, 4))
    rows = np.vstack([X, on_thresholds, np.full((1, 4), np.nan), np.full((1, 4), -np.inf)])
    assert trees.predict(rows) == pytest.approx(model.predict(rows), abs=1e-9)
    assert trees.mean == pytest.approx(model.predict(X).mean())


def changed(**fields):
    return json.dumps(starving_model().model_dump(mode="json") | fields).encode()


def with_tree(**fields):
    tree = starving_model().trouble.trees[0].model_dump() | fields
    return changed(trouble=starving_model().trouble.model_dump() | {"trees": [tree]})


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x80\x04cos\nsystem\n", "not JSON"),
        (b"", "damaged"),
        (b"[" * 100_000, "damaged"),
        (b"{}", "takes one from `qoelab train --warning`"),
        (changed()[:-40], "damaged"),
        (changed(format=2), "newer qoelab"),
        (with_tree(feature=[0, 0, -1]), "make no tree"),
        (with_tree(feature=[-1, 0, -1]), "make no tree"),
        (with_tree(feature=[999, -1, -1]), "not there"),
        (with_tree(value=[0, float("nan"), 0]), "finite"),
        (b" " * (files.MAX_BYTES + 1), "over 20 MB"),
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
