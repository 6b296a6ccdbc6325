"""A model's answer for each row of a table: the MOS, its interval, what drove it, and what is amiss."""

import difflib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from modeling.arrays import Floats
from modeling.data import roles
from modeling.data.dataset import Scale
from modeling.data.table import check_range
from modeling.names import find_name
from modeling.prediction.model import MosModel, levels_of, matrix, owners
from modeling.prediction.viewer import Viewer
from scoring.learned.files import Feature
from scoring.learned.trees import Trees
from storage.errors import InputError

DRIVERS = 3
_BATCH = 2000  # its masks stay in the processor's cache
_DECIMALS = 3


def predict(
    model: MosModel, table: pd.DataFrame, *, profile: str | None = None, ratings: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The tables have our names. A driver's effect is how far it moved the MOS from the average session's."""
    features = model.card.features
    check_columns(table, features, "the input")
    parts = [model.mos]
    if profile:
        if ratings is not None:
            raise InputError("give a profile or a viewer's own ratings, not both")
        if not model.profiles:
            raise InputError(f"the model knows no profile: {model.card.data} has no quality over time")
        parts.append(model.profiles[find_name(profile, model.profiles, "profile")])
    X = matrix(table, features)
    effects = sum(_effects(part.trees, X, owners(features)) for part in parts)
    assert isinstance(effects, np.ndarray)
    mos, low, high = parts[-1].bands.around(sum(part.trees.mean for part in parts) + effects.sum(axis=1))
    if ratings is not None:
        viewer = _viewer(model, ratings)
        (mos, low, high), effects = viewer.around(mos), effects * viewer.slope
    lacking = _named(table, features, lambda column, _: column.isna().to_numpy())
    empty = table[[feature.name for feature in features]].isna().to_numpy()
    unknown = empty.all(axis=1) | empty[:, [not feature.gaps for feature in features]].any(axis=1)
    effects[unknown] = np.nan
    scores = {"predicted_mos": mos, "predicted_low": low, "predicted_high": high}
    columns: dict[str, Any] = {
        name: np.where(unknown, np.nan, ends).round(_DECIMALS) for name, ends in scores.items()
    }
    for rank, column in enumerate(np.argsort(-np.abs(effects), axis=1, kind="stable").T[:DRIVERS], start=1):
        names = [feature.name for feature in features]
        columns[f"driver_{rank}"] = pd.Categorical.from_codes(np.where(unknown, -1, column), pd.Index(names))
        columns[f"driver_{rank}_effect"] = effects[np.arange(len(column)), column].round(_DECIMALS)
    columns |= {"outside_range": _named(table, features, _is_outside), "lacking": lacking}
    return pd.DataFrame(columns, table.index, copy=False)


def unused_ratings(model: MosModel, ratings: pd.DataFrame) -> tuple[str, ...]:
    """Returns a sentence on the rows of a viewer's ratings that cannot be learned from, if there are any."""
    unused = ratings["rating"].isna() | predict(model, ratings)["predicted_mos"].isna()
    if not unused.any():
        return ()
    return (
        f"{unused.sum():,} of the {len(ratings):,} ratings lack the rating or a feature, and are left out.",
    )


def check_columns(table: pd.DataFrame, features: Sequence[Feature], what: str) -> None:
    if missing := [feature.name for feature in features if feature.name not in table]:
        others = [name for name in table.columns if name not in {feature.name for feature in features}]
        near = difflib.get_close_matches(missing[0], others, n=1)
        raise InputError(f"{what} lacks {', '.join(missing)}" + "".join(f" (it has {name})" for name in near))
    for feature in features:
        column = table[feature.name]
        if not (feature.levels or pd.api.types.is_numeric_dtype(column) or column.isna().all()):
            row = pd.to_numeric(column.dropna(), errors="coerce").isna().idxmax()
            raise InputError(
                f"row {row} of {what}: {str(column.to_dict()[row])[:40]!r} in {feature.name} is no number"
            )


def _effects(trees: Trees, X: Floats, owned: list[int]) -> Floats:
    """By row and feature."""
    by_feature = trees.effects @ np.eye(max(owned) + 1)[owned]
    found = np.empty((len(X), by_feature.shape[1]))
    ones = np.ones(_BATCH * len(trees.trees))
    for at in range(0, len(X), _BATCH):
        leaves = trees.leaves(X[at : at + _BATCH])
        starts = np.arange(len(leaves) + 1, dtype=np.int32) * leaves.shape[1]
        reached = csr_array((ones[: leaves.size], leaves.ravel(), starts), (len(leaves), len(by_feature)))
        found[at : at + _BATCH] = reached @ by_feature
    return found


def _is_outside(column: pd.Series, feature: Feature) -> Any:
    if feature.levels:
        return (levels_of(column, feature) < 0) & column.notna().to_numpy()
    values = column.to_numpy(float, na_value=np.nan)
    return (values < (feature.least or 0)) | (values > (feature.greatest or 0))


def _named(
    table: pd.DataFrame, features: Sequence[Feature], test: Callable[[pd.Series, Feature], Any]
) -> Any:
    """For each row, the features that meet the test, with spaces between."""
    codes, texts = np.zeros(len(table), np.int64), [""]
    for feature in features:
        if (met := test(table[feature.name], feature)).any():
            kinds, codes = np.unique(2 * codes + met, return_inverse=True)
            texts = [f"{texts[kind // 2]} {feature.name * (kind % 2)}".strip() for kind in kinds.tolist()]
    return pd.Categorical.from_codes(codes, pd.Index(texts))


def _viewer(model: MosModel, ratings: pd.DataFrame) -> Viewer:
    label = "rating"  # an export's mos is not theirs
    check_columns(ratings, (*model.card.features, Feature(name=label)), "the ratings")
    if viewers := roles.all_of(roles.VIEWERS, ratings):
        raise InputError(f"the ratings must be one viewer's, but {viewers[0]} has several")
    scale, given = Scale(*model.card.scale), ratings[label].dropna().astype(float)
    check_range(given, scale, ", the model's scale")
    if scale.high - scale.low >= 50 and len(given) > 2 and given.max() <= scale.low + 10:
        raise InputError(f"the ratings reach only {given.max():g}, but the model's scale is {scale}")
    predicted = predict(model, ratings.loc[given.index])["predicted_mos"].dropna()
    if predicted.empty:
        raise InputError("no row of the ratings has a rating and all of the model's features")
    return Viewer.from_ratings(predicted.to_numpy(float), np.asarray(given[predicted.index], float), scale)
