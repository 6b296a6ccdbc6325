"""Predicts the MOS from what a probe measured. This is `qoelab.predict`. It needs the modeling extra."""

from pathlib import Path
from typing import overload

import pandas as pd

from modeling.prediction.request import PredictionRequest, TablePredictions
from modeling.prediction.results import MosPrediction
from modeling.raw_table import RawTable
from qoelab.api.arguments import File, to_optional_path
from qoelab.api.errors import converting_os_errors
from qoelab.api.learning import session_source, viewer_profiles
from storage.errors import InputError
from storage.export.files import open_output
from storage.export.frames import frame_format, write_frame


@overload
def predict(
    table: None = None,
    *,
    model: File | None = None,
    profile: str | None = None,
    profiles: File | None = None,
    ratings: pd.DataFrame | File | None = None,
    db: File | None = None,
    **features: float | str,
) -> MosPrediction: ...


@overload
def predict(
    table: pd.DataFrame | File,
    *,
    model: File | None = None,
    profile: str | None = None,
    profiles: File | None = None,
    ratings: pd.DataFrame | File | None = None,
    db: File | None = None,
) -> pd.DataFrame: ...


@converting_os_errors()
def predict(
    table: pd.DataFrame | File | None = None,
    *,
    model: File | None = None,
    profile: str | None = None,
    profiles: File | None = None,
    ratings: pd.DataFrame | File | None = None,
    db: File | None = None,
    **features: float | str,
) -> MosPrediction | pd.DataFrame:
    """Predicts the MOS of one session or of a table of them, with a 90% interval and each input's effect.

    Args:
        table: A DataFrame, or a CSV, Parquet or xlsx file, with a row for each session.
        model: A file from `train`. Without it, a model is fitted now on the store or the bundled sample.
        profile: A synthetic kind of viewer to predict for, such as "gamer_sports".
        profiles: A TOML file of viewer profiles. A saved model has its own.
        ratings: A table of features and one viewer's `rating`, to which the prediction is adapted.
        db: The store. By default it is $QOELAB_DB, or else qoelab.db.
        **features: In place of a table, the values of one session, such as `throughput_kbps=3000`.

    Returns:
        For one session, its prediction. For a table, a copy with the predictions in added columns, and
        a summary of the model in `attrs["model"]`.

    Raises:
        InputError: An argument, a table or the model is wrong.
        StoreError: The store cannot be read.

    Example:
        qoelab.predict(throughput_kbps=3000, rtt_ms=80)["mos"]
    """
    request = prediction_request(model=model, profile=profile, profiles=profiles, ratings=ratings, db=db)
    if table is None:
        return request.for_values(features)
    if features:
        raise InputError(f"give a table or figures such as {min(features)}, not both")
    predictions = request.for_table(RawTable.of(table))
    predictions.table.attrs["model"] = predictions.about
    return predictions.table


def prediction_request(
    *,
    model: File | None,
    profile: str | None,
    profiles: File | None,
    ratings: pd.DataFrame | File | None,
    db: File | None,
) -> PredictionRequest:
    """Returns a request that can predict for one session or a table. The keywords are those of `predict`."""
    if model and profiles:
        raise InputError(
            "a saved model has the profiles that it was trained with; give `profiles=` to `train`"
        )
    own_ratings = None if ratings is None else RawTable.of(ratings)
    return PredictionRequest(
        session_source(db), to_optional_path(model), profile, viewer_profiles(profiles), own_ratings
    )


def predict_file(
    request: PredictionRequest, table: Path, out: Path | None, *, overwrite: bool
) -> TablePredictions:
    """Returns the predictions for a table, and writes them to `out` as CSV or Parquet, if that is given."""
    if out is None:
        return request.for_table(RawTable.of(table))
    file_format = frame_format(out)
    with open_output(out, overwrite=overwrite, store_name=request.source.address) as output:
        raw_table = RawTable.of(table)
        predictions = request.for_table(raw_table)
        write_frame(predictions.table, file_format, output, raw_table.delimiter)
    return predictions
