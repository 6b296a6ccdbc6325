import numpy as np
import pytest
import torch
from scipy.optimize import approx_fprime
from sklearn.utils.estimator_checks import check_estimator

from modeling.models.attention import AttentionMLP
from modeling.models.devices import choose_device
from modeling.models.ffnn import FFNNClassifier, FFNNRegressor
from modeling.models.gaussian import GaussianProcess, objective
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


@pytest.mark.parametrize("kind", [FFNNClassifier, FFNNRegressor])
def test_the_ffnns_gradient_is_that_of_its_loss(kind):
    X, y = sloped(30)
    classes = (y // 10 % 3).astype(int)
    model = kind(l2=0.05, max_iter=0).fit(X, classes)
    data = X.T, np.eye(3)[:, classes] if kind is FFNNClassifier else classes[None]
    numeric = approx_fprime(model.weights_, lambda weights: model._objective(weights, *data)[0])
    assert model._objective(model.weights_, *data)[1] == pytest.approx(numeric, abs=1e-5)


def test_the_ffnn_starts_from_he_weights_and_the_penalty_shrinks_them():
    X, y = sloped(100)
    start = FFNNRegressor(hidden=2000, max_iter=0).fit(X, y)
    first, first_bias, second, _ = start.layers(start.weights_)
    assert (first.var(), second.var(), abs(first_bias).max()) == pytest.approx((2 / 4, 2 / 2000, 0), rel=0.1)
    light, heavy = (FFNNRegressor(l2=l2).fit(X, y) for l2 in (0.001, 0.05))
    assert np.square(heavy.layers(heavy.weights_)[0]).sum() < np.square(light.layers(light.weights_)[0]).sum()


def test_the_ffnn_learns_what_no_line_can():
    X, _ = sloped(400)
    classes = (X[:, 0] * X[:, 1] > 0).astype(int)
    assert FFNNClassifier().fit(X[:300], classes[:300]).score(X[300:], classes[300:]) > 0.9


def test_the_gaussian_processs_gradient_is_that_of_its_posterior():
    X, y = sloped(25)
    logs, data = np.linspace(-0.5, 0.5, 7), (X, (y - 60) / 15, np.zeros(7))
    numeric = approx_fprime(logs, lambda values: objective(values, *data)[0], 1e-6)
    assert objective(logs, *data)[1] == pytest.approx(numeric, abs=1e-3)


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
