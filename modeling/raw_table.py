"""A user's table, from a file or from Python, with its own headings and cells."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from storage.errors import InputError
from storage.tables.reader import column_name, read_as_written, understood

# Each serves for the other, where that is not there.
_SYNONYMS = {"loss_pct": "packet_loss_pct", "packet_loss_pct": "loss_pct"}


@dataclass(frozen=True, eq=False)
class RawTable:
    cells: pd.DataFrame
    delimiter: str | None = ","
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: pd.DataFrame | str | Path) -> Self:
        if not isinstance(table, pd.DataFrame | str | Path):
            raise InputError(f"a table is a DataFrame or a file's name, not a {type(table).__name__}")
        if isinstance(table, pd.DataFrame):
            return cls(table)
        file = read_as_written(Path(table))
        return cls(file.rows, file.delimiter, file.notes)

    def names(self, wanted: Collection[str] = ()) -> list[str]:
        """Ours for its headings, with a synonym where that is `wanted`."""
        own = [column_name(str(heading)) for heading in self.cells.columns]
        return [
            other if (other := _SYNONYMS.get(name, "")) in wanted and other not in own else name
            for name in own
        ]

    def understood(self, wanted: Collection[str]) -> pd.DataFrame:
        """These columns under our names. The rest are there but empty, for messages."""
        cells = self.cells if self.cells.index.is_unique else self.cells.reset_index(drop=True)
        table = understood(cells.set_axis(self.names(wanted), axis=1), self.delimiter, wanted)
        return table.assign(**{name: None for name in self.names(wanted) if name and name not in table})
