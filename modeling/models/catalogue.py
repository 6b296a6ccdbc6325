"""Lists the models that Rashid and Diyanat (2025) and Ahmed et al. (2025) compare.

Where a paper gives no setting, scikit-learn's default is used.
"""

from dataclasses import dataclass
from typing import Any

from sklearn import ensemble, linear_model, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from modeling.models.attention import AttentionMLP
from modeling.models.tabnet import TabNet

# The greatest number of rows that each kind of model is trained on.
QUADRATIC_ROWS = 5000  # support vector machines, whose time grows with the square of the rows, and the FFNN
NETWORK_ROWS = 10_000  # the other neural networks
NEIGHBOUR_ROWS = 20_000
TREE_ROWS = 50_000


@dataclass(frozen=True)
class ModelSpec:
    """An unfitted estimator, and how the benchmark is to train it.

    Attributes:
        max_rows: A larger training set is subsampled to this many rows. None is no limit.
        takes_groups: Whether the estimator's `fit` takes the rows' groups, for folds of its own.
        cost: Very roughly the seconds that a fit takes, for ordering the work and showing progress.
        all_rows_when_quick: Whether a quick run leaves `max_rows` as it is.
    """

    estimator: Any
    max_rows: int | None = None
    takes_groups: bool = False
    cost: float = 0.1
    all_rows_when_quick: bool = False


def regressors(*, seed: int, device: str = "auto", effort: float = 1) -> dict[str, ModelSpec]:
    """Returns the ten regressors of Ahmed et al., by name. `effort` scales epochs and trees."""
    trees = round(100 * effort)
    # The MLP's label is standardised, as the other networks' labels are. Otherwise it would spend its epochs
    # on raising its output from 0 to the labels' mean.
    mlp = TransformedTargetRegressor(
        MLPRegressor(hidden_layer_sizes=(128, 64), max_iter=round(200 * effort), random_state=seed),
        transformer=StandardScaler(),
    )
    return {
        "linear": ModelSpec(linear_model.LinearRegression()),
        "sgd": ModelSpec(linear_model.SGDRegressor(random_state=seed)),
        "decision_tree": ModelSpec(DecisionTreeRegressor(random_state=seed), TREE_ROWS),
        "random_forest": ModelSpec(
            ensemble.RandomForestRegressor(trees, random_state=seed), TREE_ROWS, cost=1
        ),
        "gradient_boosting": ModelSpec(
            ensemble.GradientBoostingRegressor(
                n_estimators=trees, learning_rate=10 / trees, random_state=seed
            ),
            TREE_ROWS,
            cost=0.5,
        ),
        "svr": ModelSpec(svm.SVR(C=10), QUADRATIC_ROWS),
        "knn": ModelSpec(KNeighborsRegressor(), NEIGHBOUR_ROWS),
        "mlp": ModelSpec(mlp, NETWORK_ROWS, cost=0.7),
        "attention_mlp": ModelSpec(
            AttentionMLP(epochs=round(40 * effort), device=device, random_state=seed), NETWORK_ROWS, cost=0.5
        ),
        "tabnet": ModelSpec(
            TabNet(epochs=round(120 * effort**1.5), device=device, random_state=seed),
            NETWORK_ROWS,
            takes_groups=True,
            cost=7,
        ),
    }


def classifiers(*, seed: int, effort: float = 1) -> dict[str, ModelSpec]:
    """Returns the four classifiers that Rashid and Diyanat compare their network with, by name.

    `effort` scales trees.
    """
    # AdaBoost's default trees, of one split each, cannot distinguish five classes.
    adaboost = ensemble.AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=4), n_estimators=round(50 * effort), random_state=seed
    )
    return {
        "naive_bayes": ModelSpec(GaussianNB()),
        "adaboost": ModelSpec(adaboost, TREE_ROWS),
        "random_forest": ModelSpec(
            ensemble.RandomForestClassifier(round(100 * effort), random_state=seed), TREE_ROWS
        ),
        "svm": ModelSpec(svm.SVC(), QUADRATIC_ROWS),
    }
