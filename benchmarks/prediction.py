"""Saved models beside their peers: python -m benchmarks.prediction FOLDER [accuracy|viewers|speed|warning]

FOLDER holds waterloo-sqoe3, aparat-20k and iqoe-raters.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import qoelab
from benchmarks.testbed.run import QOELAB
from collector.lab.sample import SESSIONS
from modeling.data.dataset import Dataset
from modeling.data.load import load
from modeling.data.table import Choices
from modeling.models import boosted
from modeling.models.blend import Blend
from modeling.models.intervals import folds, judge
from modeling.prediction.features import choose_features
from modeling.prediction.model import matrix
from modeling.prediction.training import session_data, train
from modeling.prediction.viewer import Viewer
from modeling.source import SessionSource
from modeling.warning.training import train_from

SEED = 42
ROWS = 1_000_000
RATINGS = 20
NO_STORE = SessionSource("no such store", SESSIONS)


def sample() -> Dataset:
    return session_data(NO_STORE, (), Choices(), most=1)


def accuracy(folder: Path) -> None:
    """The blend gets the same features and folds."""
    sets = [(sample(), "basic"), (sample(), "network")]
    sets += [(load(folder / "waterloo-sqoe3"), "all"), (load(folder / "aparat-20k"), "basic")]
    for data, asked in sets:
        features, groups = choose_features(data, [asked]), data.groups["session"]
        table, blended = data.features[[feature.name for feature in features]], np.empty(len(groups))
        for learned, unseen in folds(groups, SEED + 1):
            blend = Blend(inner_folds=3).fit(table.iloc[learned], data.mos[learned], groups[learned])
            blended[unseen] = blend.predict(table.iloc[unseen])
        ours = train(data, features, {}, seed=SEED).validation
        print(
            data.name, data.sessions, asked, ours, f"blend {np.sqrt(np.mean((blended - data.mos) ** 2)):.4f}"
        )


def viewers(folder: Path) -> None:
    """The even-numbered viewers give the model and the prior, and the others test them."""
    data = load(folder / "iqoe-raters")
    X, who = matrix(data.features, choose_features(data, ["all"])), data.groups["viewer"]
    even = who % 2 == 0
    fitted = boosted.fit_best(X[even], data.mos[even], who[even], SEED)
    lines, noises = [], []
    for viewer in np.unique(who[even]):
        predicted, given = fitted.held_out[who[even] == viewer] / 100, data.mos[who == viewer] / 100
        lines.append(line := np.polyfit(predicted - 0.5, given - predicted, 1))
        noises.append(np.std(given - predicted - np.polyval(line, predicted - 0.5), ddof=2))
    print("prior: noise", np.median(noises).round(3), "slope and offset", np.std(lines, axis=0).round(3))
    random, rows = np.random.default_rng(SEED), []
    for viewer in np.unique(who[~even]):
        known, unseen = np.split(random.permutation(np.flatnonzero(who == viewer)), [RATINGS])
        own = Viewer.from_ratings(fitted.estimator.estimate(X[known])[0], data.mos[known], data.scale)
        anyone = fitted.estimator.estimate(X[unseen])
        rows.append([data.mos[unseen], *anyone, *own.around(anyone[0])])
    actual, *found = np.hstack(rows)
    print("no ratings", judge(actual, *found[:3]), f"\n{RATINGS} ratings", judge(actual, *found[3:]))


def speed(_: Path) -> None:
    """scikit-learn walks trees of the same size, and gives no interval and no drivers."""

    def timed(name: str, work: Callable[[], object]) -> None:
        began = time.perf_counter()
        work()
        print(f"{name}: {ROWS / (time.perf_counter() - began):,.0f} rows a second")

    data = sample()
    features = choose_features(data, [])
    model = train(data, features, {}, validate=False)
    table = data.features[[feature.name for feature in features]].sample(
        ROWS, replace=True, ignore_index=True
    )
    leaves = (len(model.mos.trees.trees[0].feature) + 1) // 2
    peer = boosted.boosting(leaves, len(data.mos), SEED).fit(matrix(data.features, features), data.mos)
    timed("scikit-learn", lambda: peer.predict(table.to_numpy()))
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "model.json")).write_text(model.model_dump_json())
        timed("qoelab.predict", lambda: qoelab.predict(table, model=file))
        table.to_parquet(f"{folder}/in.parquet")
        table.to_csv(f"{folder}/in.csv", index=False)
        for form in ("parquet", "csv"):
            command = [QOELAB, "predict", f"in.{form}", "--model", "model.json", "--out", f"out.{form}"]
            timed(
                f"the command, {form}",
                partial(subprocess.run, command, cwd=folder, check=True, capture_output=True),
            )
        assert len(pd.read_parquet(f"{folder}/out.parquet")) == ROWS


def warning(_: Path) -> None:
    model = train_from(NO_STORE, SEED)
    print(
        model.card.sessions, "sessions,", model.card.rows, "seconds", json.dumps(model.validation, indent=1)
    )


if __name__ == "__main__":
    for part in (accuracy, viewers, speed, warning):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(Path(sys.argv[1]))
