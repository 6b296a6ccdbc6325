import socket

import pytest
from distributed import LocalCluster

from modeling.benchmark import workers
from modeling.benchmark.results import result_of
from modeling.benchmark.run import plan
from modeling.benchmark.settings import BenchmarkSettings
from storage.errors import InputError
from tests.rated import dataset, network_table


def predictions(**how):
    settings = BenchmarkSettings(quick=True, device="cpu", **how)
    trials = plan(dataset(network_table()), None, settings)
    chosen = [
        t for t in trials if t.split.name == "session" and t.model in ("attention_mlp", "tabnet", "sgd")
    ]
    return [outcome.predicted.tolist() for outcome in workers.run_trials(chosen, settings, lambda *_: None)]


def test_the_seed_fixes_the_numbers_here_and_on_a_dask_cluster():
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        on_dask = predictions(dask=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 9
    assert on_dask == predictions(jobs=1) != predictions(jobs=1, seed=7)


def test_a_cluster_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            predictions(dask=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


def test_a_quadratic_model_is_subsampled_and_says_so():
    settings = BenchmarkSettings(jobs=1)
    trials = plan(dataset(network_table(6500)), None, settings)
    chosen = [t for t in trials if t.split.name == "paper" and t.model in ("linear", "svr")]
    rows = [result_of(outcome, 0) for outcome in workers.run_trials(chosen, settings, lambda *_: None)]
    assert [(row["trained_rows"], row["subsampled"]) for row in rows] == [(5200, False), (5000, True)]


def test_a_fold_whose_features_are_constant_predicts_the_mean():
    settings, table = (
        BenchmarkSettings(quick=True, jobs=1),
        network_table()[["mos"]].assign(loss=[1] + [0] * 119),
    )
    chosen = [
        t for t in plan(dataset(table), None, settings) if (t.experiment, t.split.name) == ("mrmr", "session")
    ]
    rows = {o.trial.model: result_of(o, 0) for o in workers.run_trials(chosen, settings, lambda *_: None)}
    assert rows["ffnn_regressor"]["rmse"] == pytest.approx(rows["mean"]["rmse"], rel=0.05)
