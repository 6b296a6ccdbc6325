"""One request for predictions: finds its model, and puts the answers beside the user's own columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from modeling.augmentation.profiles import Profile
from modeling.data import roles
from modeling.data.table import Choices
from modeling.names import find_name
from modeling.prediction.answers import DRIVERS, check_columns, predict, unused_ratings
from modeling.prediction.features import BASIC, choose_features
from modeling.prediction.model import MosModel
from modeling.raw_table import RawTable
from modeling.source import SessionSource
from scoring.learned.files import Feature, read_model
from storage.errors import InputError

# Fitting on more would keep the user waiting; `train` takes all.
_MOST_SESSIONS = 5000
_SYNTHETIC = "The profile is synthetic: it is invented, not measured from people."


@dataclass(frozen=True)
class PredictionRequest:
    """Without a `model_file`, one is fitted on the `source`."""

    source: SessionSource
    model_file: Path | None
    profile: str | None
    profiles: Mapping[str, Profile]
    ratings: RawTable | None

    def for_table(self, written: RawTable) -> "Answers":
        notes: tuple[str, ...] = ()
        if self.model_file:
            model = read_model(self.model_file, MosModel)
        else:
            table = written.understood(BASIC)
            check_columns(table, [Feature(name=BASIC[0])], "the input")
            lacking = [name for name in BASIC[1:] if name not in table or table[name].isna().all()]
            model = self._fit([name for name in BASIC if name not in lacking])
            notes = (f"The input lacks {', '.join(lacking)}, so the model does without.",) * bool(lacking)
        return self._answer(model, written, notes)

    def for_figures(self, figures: Mapping[str, float | str]) -> dict[str, Any]:
        if not figures:
            raise InputError("give a table, or figures such as --throughput-kbps 3000")
        written = RawTable(pd.DataFrame([figures]))
        model = read_model(self.model_file, MosModel) if self.model_file else self._fit(written.names(BASIC))
        features = {feature.name: feature for feature in model.card.features}
        given = written.understood(features).filter(list(features)).iloc[0].to_dict()
        for name, value in given.items():
            signed = (features[str(name)].least or 0) < 0
            if pd.isna(value) or (
                not isinstance(value, str) and (np.isinf(value) or (value < 0 and not signed))
            ):
                raise InputError(f"{name} cannot be {value}")
        unused = [name for name in written.names(features) if name not in features]
        answers = self._answer(
            model, written, (f"The model does not use {', '.join(unused)}.",) * bool(unused)
        )
        row = answers.added.iloc[0].to_dict()
        drivers = [n for n in (f"driver_{rank + 1}" for rank in range(DRIVERS)) if n in row]
        return {
            "mos": row["predicted_mos"],
            "mos_low": row["predicted_low"],
            "mos_high": row["predicted_high"],
            "drivers": [
                {"name": row[n], "value": given[row[n]], "effect": row[f"{n}_effect"]} for n in drivers
            ],
            "outside": [
                features[name].model_dump(include={"name", "least", "greatest", "levels"})
                | {"value": given[name]}
                for name in row["outside_range"].split()
            ],
            "model": answers.about,
        }

    def _fit(self, names: list[str]) -> MosModel:
        from modeling.prediction.training import session_data, train  # scikit-learn is slow to load

        data = session_data(self.source, names, Choices(), most=_MOST_SESSIONS)
        wanted = [find_name(self.profile, self.profiles, "profile")] if self.profile else []
        return train(
            data, choose_features(data, names), {n: self.profiles[n] for n in wanted}, validate=False
        )

    def _answer(self, model: MosModel, written: RawTable, notes: tuple[str, ...]) -> "Answers":
        card, names = model.card, [feature.name for feature in model.card.features]
        wanted = [*names, "rating", *roles.VIEWERS]
        ratings = self.ratings.understood(wanted) if self.ratings else None
        added = predict(model, written.understood(names), profile=self.profile, ratings=ratings)
        notes += written.notes
        if self.ratings and ratings is not None:
            notes += self.ratings.notes + unused_ratings(model, ratings)
        about = {
            "file": self.model_file and str(self.model_file),
            "data": card.data,
            "sessions": card.sessions,
            "features": names,
            "scale": card.scale,
            "profile": find_name(self.profile, model.profiles, "profile") if self.profile else None,
            "own_ratings": ratings is not None,
            "notes": [*card.notes, *notes, *[_SYNTHETIC] * bool(self.profile)],
        }
        return Answers.beside(written, added, about)


@dataclass(frozen=True, eq=False)
class Answers:
    """`table` is the input with the `added` columns, and `about` describes the model."""

    table: pd.DataFrame
    added: pd.DataFrame
    about: dict[str, Any]

    @classmethod
    def beside(cls, written: RawTable, added: pd.DataFrame, about: dict[str, Any]) -> Self:
        if taken := [name for name in added.columns if name in written.names()]:
            raise InputError(f"the input already has a column {taken[0]}; rename or remove it")
        return cls(pd.concat([written.cells, added.set_axis(written.cells.index)], axis=1), added, about)
