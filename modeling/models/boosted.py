"""Fits boosted trees with LightGBM, and converts them to the plain numbers that a saved model holds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from modeling.arrays import Floats, Integers
from modeling.models.intervals import fit_bands, group_folds
from scoring.learned.bands import IntervalRegressor
from scoring.learned.trees import LEAF, MAX_LEAVES, Tree, Trees
from storage.errors import QoelabError

if TYPE_CHECKING:
    from lightgbm import LGBMModel

ROUNDS = 150
# The sizes of tree that `fit_best` tries.
_LEAVES = (3, 6, MAX_LEAVES)
_LARGE_TABLE_ROWS = 5000


@dataclass(frozen=True, eq=False)
class FittedRegression:
    """The regression that did best on held-out rows.

    Attributes:
        estimator: The boosted trees, fitted on all rows, and their prediction intervals.
        held_out: Each row's prediction by trees that did not learn from its group.
        description: The learner in words, for a model's card.
    """

    estimator: IntervalRegressor
    held_out: Floats
    description: str


def fit_best(X: Floats, y: Floats, groups: Integers, seed: int) -> FittedRegression:
    """Fits a regression with the size of tree that has the least squared error on held-out groups."""
    predictions = {
        leaves: held_out_predictions(make_regressor(leaves, len(y), seed), X, y, groups, seed)
        for leaves in _LEAVES
    }
    best_leaves = min(predictions, key=lambda leaves: float(np.mean((predictions[leaves] - y) ** 2)))
    trees = trees_of(make_regressor(best_leaves, len(y), seed).fit(X, y))
    estimator = IntervalRegressor(trees=trees, bands=fit_bands(predictions[best_leaves], y))
    return FittedRegression(
        estimator, predictions[best_leaves], f"{ROUNDS} boosted trees of {best_leaves} leaves"
    )


def make_regressor(leaves: int, rows: int, seed: int, rounds: int = ROUNDS) -> "LGBMModel":
    """Returns an unfitted regressor of `rounds` trees, set up for a table of that many `rows`."""
    summed_learning_rate = 7.5 if rows < _LARGE_TABLE_ROWS else 15
    return _booster(
        "regression",
        seed,
        n_estimators=rounds,
        num_leaves=leaves,
        learning_rate=summed_learning_rate / rounds,
        min_child_samples=int(np.clip(rows // 60, 3, 40)),
        feature_fraction_bynode=0.5,
    )


def make_classifier(leaves: int, seed: int, rounds: int) -> "LGBMModel":
    """Returns an unfitted model of the log-odds of an event, set up for rows that are seconds of sessions."""
    return _booster(
        "binary",
        seed,
        n_estimators=rounds,
        num_leaves=leaves,
        learning_rate=0.04,
        min_child_samples=60,  # about three sessions
        reg_lambda=10,
        feature_fraction_bynode=0.3,
    )


def _booster(objective: str, seed: int, **parameters: Any) -> "LGBMModel":
    # Imported only now, so that a saved model can predict even where LightGBM cannot be loaded.
    try:
        from lightgbm import LGBMModel
    except OSError as error:
        raise QoelabError(
            "training needs the OpenMP library, which is libgomp1 on Debian and Ubuntu and libomp in"
            f" Homebrew: {error}"
        ) from None
    return LGBMModel(
        objective=objective,
        random_state=seed % 2**31,  # LightGBM's seed is a signed 32-bit number
        # One thread: on trees this small, several spend most of their time waiting if any core is busy.
        n_jobs=1,
        deterministic=True,
        force_col_wise=True,
        verbose=-1,
        **parameters,
    )


def held_out_predictions(model: "LGBMModel", X: Floats, y: Floats, groups: Integers, seed: int) -> Floats:
    """Returns each row's prediction by a `model` that was fitted without the row's group."""
    predicted = np.empty(len(y))
    for train, test in group_folds(groups, seed):
        predicted[test] = model.fit(X[train], y[train]).booster_.predict(X[test], num_threads=1)
    return predicted


def trees_of(model: "LGBMModel") -> Trees:
    """Converts a fitted model to `Trees` that give its raw prediction: for a classifier, the log-odds."""
    dump = model.booster_.dump_model()
    trees = tuple(_tree(tree["tree_structure"]) for tree in dump["tree_info"])
    # LightGBM has added the starting value to the leaves of its first tree.
    return Trees(columns=model.n_features_in_, base=0, trees=trees)


class _Node(NamedTuple):
    """One node of a `Tree`, and the number of training rows that reach it."""

    feature: int
    threshold: float
    missing_go_left: bool
    value: float
    rows: int


def _tree(root: dict[str, Any]) -> Tree:
    feature, threshold, missing_go_left, value, _ = zip(*_preorder(root), strict=True)
    return Tree(feature=feature, threshold=threshold, missing_go_left=missing_go_left, value=value)


def _preorder(node: dict[str, Any]) -> list[_Node]:
    """Lists a node of LightGBM's dump, then its left subtree, then its right subtree."""
    if "leaf_value" in node:
        return [_Node(LEAF, 0, False, node["leaf_value"], node.get("leaf_count", 0))]
    left_nodes, right_nodes = _preorder(node["left_child"]), _preorder(node["right_child"])
    left, right = left_nodes[0], right_nodes[0]
    rows = left.rows + right.rows
    mean = (left.value * left.rows + right.value * right.rows) / rows
    # Where no training row lacked the feature, LightGBM would treat a missing value as 0, which is an
    # extreme rate or delay. Here a missing value takes the branch that most rows took.
    learned_missing = node["missing_type"] == "NaN"
    missing_go_left = node["default_left"] if learned_missing else left.rows > right.rows
    split = _Node(node["split_feature"], node["threshold"], missing_go_left, mean, rows)
    return [split, *left_nodes, *right_nodes]
