"""The table of sessions as a pandas DataFrame."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import sqlalchemy as sa

from storage.query.scan import row_batches
from storage.query.selection import Selection
from storage.schema import Text, UtcDateTime, sessions
from storage.store import Store

_DTYPES: dict[type, str] = {
    sa.BigInteger: "Int64",
    sa.Double: "float64",
    sa.JSON: "object",
    sa.Text: "string",
    Text: "string",
    UtcDateTime: "datetime64[us, UTC]",
}


def read_frame(store: Store, selection: Selection) -> pd.DataFrame:
    """Columns have the same types whatever they hold, even nothing."""
    return pd.concat(
        [frame_of(rows) for rows in row_batches(store, selection)] or [frame_of([])], ignore_index=True
    )


def frame_of(rows: Sequence[Sequence[Any]]) -> pd.DataFrame:
    """Each row is in the order of the table's columns."""
    return pd.DataFrame(
        {
            column.name: pd.Series([row[number] for row in rows], dtype=_DTYPES[type(column.type)])
            for number, column in enumerate(sessions.columns)
        }
    )
