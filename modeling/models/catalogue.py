"""The models that the papers compare. Where a paper gives no setting, scikit-learn's default stands."""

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

# The most rows that each kind is trained on.
QUADRATIC_ROWS, NETWORK_ROWS, TREE_ROWS = 5000, 10_000, 50_000


@dataclass(frozen=True)
class ModelSpec:
    """A `grouped` estimator's fit takes the rows' groups. `cost` is a fit's seconds, very roughly."""

    estimator: Any
    most_rows: int | None = None
    grouped: bool = False
    cost: float = 0.1
    whole_when_quick: bool = False


def regressors(*, seed: int, device: str = "auto", effort: float = 1) -> dict[str, ModelSpec]:
    """`effort` scales the epochs and the trees."""
    trees = round(100 * effort)
    # Like the other networks, it would spend its epochs on reaching a raw label's mean.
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
        "knn": ModelSpec(KNeighborsRegressor(), QUADRATIC_ROWS * 4),
        "mlp": ModelSpec(mlp, NETWORK_ROWS, cost=0.7),
        "attention_mlp": ModelSpec(
            AttentionMLP(epochs=round(40 * effort), device=device, random_state=seed), NETWORK_ROWS, cost=0.5
        ),
        "tabnet": ModelSpec(
            TabNet(epochs=round(120 * effort**1.5), device=device, random_state=seed),
            NETWORK_ROWS,
            grouped=True,
            cost=7,
        ),
    }


def classifiers(*, seed: int, effort: float = 1) -> dict[str, ModelSpec]:
    # Stumps cannot tell five classes apart.
    boosted = ensemble.AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=4), n_estimators=round(50 * effort), random_state=seed
    )
    return {
        "naive_bayes": ModelSpec(GaussianNB()),
        "adaboost": ModelSpec(boosted, TREE_ROWS),
        "random_forest": ModelSpec(
            ensemble.RandomForestClassifier(round(100 * effort), random_state=seed), TREE_ROWS
        ),
        "svm": ModelSpec(svm.SVC(), QUADRATIC_ROWS),
    }
