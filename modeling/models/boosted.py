"""The regression that `train` saves: boosted trees of whichever size does best on held-out rows."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import ThreadpoolController

from modeling.arrays import Floats, Integers
from modeling.models.intervals import fit_bands, folds
from scoring.learned.bands import Estimator
from scoring.learned.trees import LEAF, MOST_LEAVES, Tree, Trees

ROUNDS = 150
_LEAVES = (3, 6, MOST_LEAVES)
_LARGEST = 1e300  # JSON has no infinity, which is the threshold between numbers and gaps
# On trees this small, OpenMP's threads wait for each other far longer than they work if a core is busy.
_THREADS = ThreadpoolController()

Boosting: TypeAlias = HistGradientBoostingRegressor | HistGradientBoostingClassifier


@dataclass(frozen=True, eq=False)
class Fitted:
    """`held_out` is each row's prediction by trees that did not learn from its group."""

    estimator: Estimator
    held_out: Floats
    description: str


def boosting(leaves: int, rows: int, seed: int, rounds: int = ROUNDS) -> HistGradientBoostingRegressor:
    return HistGradientBoostingRegressor(
        learning_rate=(7.5 if rows < 5000 else 15) / rounds,
        max_iter=rounds,
        max_leaf_nodes=leaves,
        min_samples_leaf=int(np.clip(rows // 60, 3, 40)),
        max_features=0.5,
        early_stopping=False,
        random_state=seed,
    )


def held_out(
    model: HistGradientBoostingRegressor, X: Floats, y: Floats, groups: Integers, seed: int
) -> Floats:
    found = np.empty(len(y))
    for learned, unseen in folds(groups, seed):
        with _THREADS.limit(limits=1):
            found[unseen] = fit(model, X[learned], y[learned]).predict(X[unseen])
    return found


def fit(model: Boosting, X: Floats, y: Any) -> Boosting:
    """scikit-learn cannot bin a column that has only gaps, as a rare one may in a fold."""
    with _THREADS.limit(limits=1):
        return model.fit(np.where(np.isnan(X).all(axis=0), 0, X), y)


def fit_best(X: Floats, y: Floats, groups: Integers, seed: int) -> Fitted:
    tried = {leaves: held_out(boosting(leaves, len(y), seed), X, y, groups, seed) for leaves in _LEAVES}
    leaves = min(tried, key=lambda leaves: float(np.mean((tried[leaves] - y) ** 2)))
    trees = trees_of(fit(boosting(leaves, len(y), seed), X, y))
    estimator = Estimator(trees=trees, bands=fit_bands(tried[leaves], y))
    return Fitted(estimator, tried[leaves], f"{ROUNDS} boosted trees of {leaves} leaves")


def trees_of(model: Boosting) -> Trees:
    """Its raw prediction. scikit-learn has no public view of these trees; a test holds the two equal."""
    return Trees(
        columns=model.n_features_in_,
        base=float(model._baseline_prediction.item()),
        trees=tuple(_tree(predictor.nodes) for [predictor] in model._predictors),
    )


def _tree(nodes: Any) -> Tree:
    def preorder(number: int) -> list[tuple[int, float, bool, float]]:
        node = nodes[number]
        if node["is_leaf"]:
            return [(LEAF, 0, False, float(node["value"]))]
        left, right = preorder(node["left"]), preorder(node["right"])
        mean = np.average([left[0][3], right[0][3]], weights=nodes["count"][[node["left"], node["right"]]])
        threshold = float(min(node["num_threshold"], _LARGEST))
        return [(int(node["feature_idx"]), threshold, bool(node["missing_go_to_left"]), mean), *left, *right]

    feature, threshold, gap_left, value = zip(*preorder(0), strict=True)
    return Tree(feature=feature, threshold=threshold, gap_left=gap_left, value=value)
