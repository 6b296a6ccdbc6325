import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as public

from modeling.benchmark import metrics

# A true value, a prediction, and how often the row was drawn.
ROWS = st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5), st.integers(1, 3)), min_size=3, max_size=30)


def arrays(rows):
    true, predicted, counts = np.array(rows).T
    return (true, predicted.astype(float), counts[:, None] * 1.0), (
        true.repeat(counts),
        predicted.repeat(counts),
    )


@settings(max_examples=40)
@given(ROWS)
def test_regression_figures_are_the_libraries_on_the_repeated_rows(rows):
    given_, repeated = arrays(rows)
    assume(all(map(np.ptp, repeated)))
    assert {name: values[0] for name, values in metrics.regression(*given_).items()} == pytest.approx(
        {
            "rmse": public.root_mean_squared_error(*repeated),
            "mae": public.mean_absolute_error(*repeated),
            "r2": public.r2_score(*repeated),
            "plcc": stats.pearsonr(*repeated)[0],
            "srcc": stats.spearmanr(*repeated)[0],
        }
    )


@settings(max_examples=40)
@given(ROWS)
def test_class_figures_are_the_libraries(rows):
    given_, repeated = arrays(rows)
    *macro, _ = public.precision_recall_fscore_support(
        *repeated, labels=np.unique(repeated[0]), average="macro", zero_division=0
    )
    found = metrics.classification(metrics.confusions(*given_))
    assert [found[name][0] for name in ("accuracy", "precision", "recall", "macro_f1")] == pytest.approx(
        [public.accuracy_score(*repeated), *macro]
    )


def test_a_constant_has_no_correlation():
    counts = metrics.bootstrap_counts(np.arange(9), 0)
    found = metrics.with_intervals(metrics.regression(np.arange(9.0), np.full(9, 0.1), counts))
    assert (found["plcc"], found["srcc"], found["intervals"]["plcc"]) == (None, None, None)


def test_intervals_cover_the_truth_though_each_session_has_copies():
    random, sessions, covered = np.random.default_rng(0), np.arange(100).repeat(4), 0
    for seed in range(100):
        true, errors = random.normal(size=(2, 100))[:, sessions]
        figures = metrics.regression(true, true + errors, metrics.bootstrap_counts(sessions, seed))
        low, high = metrics.with_intervals(figures)["intervals"]["rmse"]
        covered += low <= 1 <= high
    assert 88 <= covered <= 99
