"""Fits a model of the MOS, and measures it on sessions that it has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from modeling.arrays import Floats, Integers
from modeling.augmentation.profiles import Profile
from modeling.data.dataset import Dataset
from modeling.data.stored import from_sessions
from modeling.data.table import Choices
from modeling.models import boosted
from modeling.models.card import make_card
from modeling.models.intervals import FOLDS, fit_bands, folds, judge
from modeling.prediction.features import choose_features
from modeling.prediction.model import MosModel, matrix
from modeling.source import THE_SAMPLE, Provenance, SessionSource
from scoring.learned.bands import Estimator
from scoring.learned.files import Feature
from storage.errors import InputError
from storage.schema import sessions
from storage.session import Session

# A profile's difference from the MOS is small, and so takes fewer trees.
_PROFILE_ROUNDS = 40


def session_data(source: SessionSource, asked: Sequence[str], choices: Choices, *, most: int) -> Dataset:
    """A store whose sessions are all alike in what is asked for teaches nothing, so the sample serves."""

    def dataset(found: Sequence[Session], origin: Provenance) -> Dataset:
        data = from_sessions(found, origin.name, choices)
        choose_features(data, asked)
        return replace(data, notes=origin.notes + data.notes)

    scored = [sessions.c.status == "ok", sessions.c.mos.is_not(None)]
    found, origin = source.newest("sessions with a MOS", scored, most=most, lists=("seconds", "segments"))
    try:
        return dataset(found, origin)
    except InputError as error:
        if origin.name == THE_SAMPLE or source.probes:
            raise
        return dataset(*source.sample(str(error)))


def train(
    data: Dataset,
    features: Sequence[Feature],
    profiles: Mapping[str, Profile],
    *,
    seed: int = 42,
    validate: bool = True,
) -> MosModel:
    X, groups = matrix(data.features, features), data.groups["session"]
    fitted = boosted.fit_best(X, data.mos, groups, seed)
    shifts = {}
    if data.factors is not None:
        for name, profile in profiles.items():
            scores = profile.scores(data.mos, data.scale, data.factors)
            shifts[name] = _shift(X, scores - data.mos, scores, fitted.held_out, groups, seed)
    card = make_card(
        data=data.name,
        rows=len(data.mos),
        sessions=data.sessions,
        label=data.label,
        scale=(data.scale.low, data.scale.high),
        features=features,
        learner=fitted.description,
        notes=data.notes,
    )
    validation = validate_regression(X, data.mos, groups, seed) if validate else {}
    return MosModel(card=card, validation=validation, mos=fitted.estimator, profiles=shifts)


def _shift(X: Floats, shift: Floats, scores: Floats, mos: Floats, groups: Integers, seed: int) -> Estimator:
    model = boosted.boosting(6, len(X), seed, _PROFILE_ROUNDS)
    bands = fit_bands(mos + boosted.held_out(model, X, shift, groups, seed), scores)
    return Estimator(trees=boosted.trees_of(boosted.fit(model, X, shift)), bands=bands)


def validate_regression(X: Floats, y: Floats, groups: Integers, seed: int) -> dict[str, Any]:
    """All of the fitting is done again without each fold: the choice of size and the intervals too."""
    found = np.empty((3, len(y)))
    for learned, unseen in folds(groups, seed + 1):
        fitted = boosted.fit_best(X[learned], y[learned], groups[learned], seed)
        found[:, unseen] = fitted.estimator.estimate(X[unseen])
    return {"method": f"{min(FOLDS, len(set(groups)))} folds of whole sessions", **judge(y, *found)}
