"""A user's table, from a file or from Python, with its own headings and cells."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from storage.table_file import column_name, read_as_written, understood


@dataclass(frozen=True, eq=False)
class Written:
    cells: pd.DataFrame
    delimiter: str | None = ","

    @classmethod
    def of(cls, table: pd.DataFrame | str | Path) -> Self:
        return cls(table) if isinstance(table, pd.DataFrame) else cls(*read_as_written(Path(table)))

    @property
    def names(self) -> list[str]:
        return [column_name(str(heading)) for heading in self.cells.columns]

    def understood(self, only: Collection[str], *, others: bool = False) -> pd.DataFrame:
        """These columns under our names. With `others`, the rest are there but empty, for messages."""
        cells = self.cells if self.cells.index.is_unique else self.cells.reset_index(drop=True)
        table = understood(cells, self.delimiter, only)
        return table.assign(**{name: None for name in self.names if others and name not in table})
