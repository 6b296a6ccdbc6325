"""Fits the early warning, and measures it beside two baselines on sessions that it has not seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from modeling.arrays import Floats, Integers
from modeling.models import boosted
from modeling.models.card import make_card, number_feature
from modeling.models.intervals import FOLDS, folds
from modeling.prediction.training import validate_regression
from modeling.source import Provenance, SessionSource
from modeling.warning.examples import Seconds, beginnings_of, is_usable, seconds_of
from modeling.warning.judging import best_threshold, judge_warnings
from scoring.learned.trees import Trees
from scoring.warning.features import NAMES
from scoring.warning.model import HORIZON_S, WarningModel, chance_of
from storage.errors import InputError
from storage.schema import sessions
from storage.session import Session

MOST_SESSIONS = 3000
LEAST_OF_EACH = 15
_ROUNDS, _LEAVES = 150, 8
_SETTLED_S = 10
_SPEED = NAMES.index("speed_3s_kbps")


class TooLittleTroubleError(InputError):
    pass


def train_from(source: SessionSource, seed: int = 42) -> WarningModel:
    scored = [sessions.c.status == "ok", sessions.c.mos.is_not(None), sessions.c.rtt_ms.is_not(None)]
    lists = ("segments", "stalls", "pings", "rates")
    found, origin = source.newest("sessions with a MOS and pings", scored, limit=MOST_SESSIONS, lists=lists)
    try:
        return train_warning(found, origin, seed)
    except TooLittleTroubleError as error:
        if origin.is_sample or source.probes:
            raise
        return train_warning(*source.sample(str(error)), seed)


def train_warning(found: Sequence[Session], origin: Provenance, seed: int) -> WarningModel:
    usable = list(filter(is_usable, found))
    seconds = seconds_of(usable)
    troubled, calm = (len(set(seconds.session[rows])) for rows in (seconds.trouble, ~seconds.trouble))
    if min(troubled, calm) < LEAST_OF_EACH:
        raise TooLittleTroubleError(
            f"{origin.name} has {troubled} sessions with a stall or a drop ahead and {calm} without,"
            f" and it takes {LEAST_OF_EACH} of each"
        )
    trees, threshold = _fit(seconds, seed)
    X, mos = beginnings_of(usable)
    each = np.arange(len(mos))
    card = make_card(
        data=origin.name,
        rows=len(seconds.session),
        sessions=len(usable),
        label=f"a stall or a drop in quality within {HORIZON_S} s",
        scale=(0, 1),
        features=tuple(map(number_feature, NAMES, seconds.features.T)),
        learner=f"{_ROUNDS} boosted trees of {_LEAVES} leaves",
        notes=origin.notes,
    )
    validation = _validate(seconds, seed) | {"final_mos": validate_regression(X, mos, each, seed)}
    final_mos = boosted.fit_best(X, mos, each, seed).estimator
    return WarningModel(
        card=card, validation=validation, threshold=threshold, trouble=trees, final_mos=final_mos
    )


def _fit(seconds: Seconds, seed: int) -> tuple[Trees, float]:
    """The threshold is chosen on sessions that were held out."""
    chances = np.empty(len(seconds.session))
    for learned, unseen in folds(seconds.session, seed, 3):
        chances[unseen] = chance_of(_trees(seconds.only(learned), seed).predict(seconds.features[unseen]))
    return _trees(seconds, seed), best_threshold(chances, seconds.trouble)


def _trees(seconds: Seconds, seed: int) -> Trees:
    model = HistGradientBoostingClassifier(
        learning_rate=0.04,
        max_iter=_ROUNDS,
        max_leaf_nodes=_LEAVES,
        min_samples_leaf=60,  # about three sessions
        l2_regularization=10,
        max_features=0.3,
        early_stopping=False,
        random_state=seed,
    )
    return boosted.trees_of(boosted.fit(model, seconds.features, seconds.trouble))


def _slowness(seconds: Seconds) -> Floats:
    """A player that asks for nothing is in no hurry."""
    return -np.nan_to_num(seconds.features[:, _SPEED], nan=1e9)


def _validate(seconds: Seconds, seed: int) -> dict[str, Any]:
    chances, slowness = np.empty(len(seconds.session)), _slowness(seconds)
    warned, slow = np.empty((2, len(chances)), bool)
    for learned, unseen in folds(seconds.session, seed + 1):
        trees, threshold = _fit(seconds.only(learned), seed)
        chances[unseen] = chance_of(trees.predict(seconds.features[unseen]))
        warned[unseen] = chances[unseen] >= threshold
        slow[unseen] = slowness[unseen] >= best_threshold(slowness[learned], seconds.trouble[learned])
    warners = {
        "model": (chances, warned),
        "no_change": (seconds.was_troubled.astype(float), seconds.was_troubled),
        "throughput_threshold": (slowness, slow),
    }

    def judged(rows: Integers) -> dict[str, Any]:
        some = seconds.only(rows)
        found = {
            name: judge_warnings(some, scores[rows], said[rows]) for name, (scores, said) in warners.items()
        }
        return {"troubled_share": round(int(some.trouble.sum()) / max(len(rows), 1), 3), **found}

    # A player's first choices are easier to foresee than what happens to it later.
    later = judged(np.flatnonzero(seconds.watched_s >= _SETTLED_S))
    return {"method": f"{FOLDS} folds of whole sessions", **judged(np.arange(len(chances))), "later": later}
