import numpy as np
import pytest
import torch
from scipy.optimize import approx_fprime
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

from modeling.models.attention import AttentionMLP
from modeling.models.devices import choose_device
from modeling.models.ffnn import FFNNClassifier, FFNNRegressor
from modeling.models.gaussian import GaussianProcess, negative_log_posterior
from modeling.models.tabnet import TabNet
from modeling.selection import MRMR
from storage.errors import InputError


@pytest.fixture(autouse=True)
def _one_thread():
    torch.set_num_threads(1)


def sloped(rows, seed=0):
    X = np.random.default_rng(seed).normal(size=(rows, 4))
    return X, 60 + 15 * X[:, 0]


@pytest.mark.parametrize(
    "estimator",
    [MRMR(1), FFNNClassifier(max_iter=30), FFNNRegressor(max_iter=30), GaussianProcess(max_iter=3)],
    ids=repr,
)
def test_they_are_scikit_learn_estimators(estimator):
    checks = check_estimator(estimator, on_skip=None, on_fail=None)
    assert [
        (check["check_name"], check["exception"]) for check in checks if check["status"] == "failed"
    ] == []


@pytest.mark.parametrize("rows", [30, 300])
@pytest.mark.parametrize("kind", [FFNNClassifier, FFNNRegressor])
def test_the_ffnn_minimises_the_mean_loss_plus_half_lambda_times_its_squared_weights(kind, rows):
    X, y = sloped(rows)
    classes = (y // 10 % 3).astype(int)
    model = kind(l2=0.05).fit(X, classes)
    if kind is FFNNClassifier:
        loss = log_loss(classes, model.predict_proba(X))
    else:
        loss = np.mean((model.predict(X) - classes) ** 2) / classes.var() / 2
    penalty = 0.05 / 2 * sum(np.square(weights).sum() for weights in model.network_.coefs_)
    assert model.network_.loss_ == pytest.approx(loss + penalty)


def test_the_ffnn_starts_from_he_weights_and_the_penalty_shrinks_them():
    X, y = sloped(100)
    start = FFNNRegressor(hidden=2000, max_iter=0).fit(X, y).network_
    (first, second), (first_bias, _) = start.coefs_, start.intercepts_
    assert (first.var(), second.var(), abs(first_bias).max()) == pytest.approx((2 / 4, 2 / 2000, 0), rel=0.1)
    one_step = FFNNRegressor(hidden=2000, max_iter=1).fit(X, y).network_
    assert np.corrcoef(first.ravel(), one_step.coefs_[0].ravel())[0, 1] > 0.99
    light, heavy = (FFNNRegressor(l2=l2).fit(X, y).network_ for l2 in (0.001, 0.05))
    assert np.square(heavy.coefs_[0]).sum() < np.square(light.coefs_[0]).sum()


def test_the_ffnn_learns_what_no_line_can():
    X, _ = sloped(400)
    classes = (X[:, 0] * X[:, 1] > 0).astype(int)
    assert FFNNClassifier().fit(X[:300], classes[:300]).score(X[300:], classes[300:]) > 0.9


def test_the_gaussian_processs_gradient_is_that_of_its_posterior():
    X, y = sloped(25)
    logs, data = np.linspace(-0.5, 0.5, 7), (X, (y - 60) / 15, np.zeros(7))
    numeric = approx_fprime(logs, lambda values: negative_log_posterior(values, *data)[0], 1e-6)
    assert negative_log_posterior(logs, *data)[1] == pytest.approx(numeric, abs=1e-3)


def test_the_gaussian_process_turns_back_from_a_covariance_that_rounding_has_ruined():
    X, y = sloped(200)
    data = (X, (y - 60) / 15, np.zeros(7))
    far_out = np.array([0, 0, 0, 0, 0, 50, -20.0])
    assert negative_log_posterior(np.zeros(7), *data)[0] < negative_log_posterior(far_out, *data)[0] < np.inf


@pytest.mark.parametrize("rows", [200, 257], ids=["under one batch", "a last batch of one"])
def test_tabnet_learns_from_a_small_table(rows):
    model = TabNet(epochs=40, device="cpu").fit(*sloped(rows), stop_on=sloped(40, seed=1))
    assert model.score(*sloped(200, seed=2)) > 0.7
    assert model.masks(sloped(200)[0]).mean(axis=0).argmax() == 0


def test_attention_mlp_has_the_papers_layers_and_repeats_itself():
    first, second = (AttentionMLP(device="cpu").fit(*sloped(200)) for _ in range(2))
    sizes = [layer.out_features for layer in first.layers_.modules() if isinstance(layer, torch.nn.Linear)]
    assert sizes == [128, 4, 256, 128, 64, 1]
    X, y = sloped(100, seed=1)
    assert (first.score(X, y) > 0.9, first.predict(X).tolist()) == (True, second.predict(X).tolist())


@pytest.mark.parametrize("present", [True, False])
def test_a_gpu_is_taken_where_there_is_one(monkeypatch, present):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: present)
    assert (choose_device("auto"), choose_device("cpu")) == ("cuda" if present else "cpu", "cpu")
    if not present:
        with pytest.raises(InputError, match="no CUDA GPU"):
            choose_device("cuda")
