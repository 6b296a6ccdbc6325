"""Reads a Parquet file, after checking how large it is once unpacked."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from storage.files.reading import check_size
from storage.tables import limits

_BATCH_ROWS = 1000


def read_parquet(file: Path, *, nullable: bool) -> pd.DataFrame:
    """Returns the table with its rows numbered from 1.

    With `nullable`, a column of integers stays one even if values are missing.
    """
    _check_size(file)
    table = pd.read_parquet(file, dtype_backend="numpy_nullable") if nullable else pd.read_parquet(file)
    table = table.reset_index(drop=table.index.names == [None])  # A named index becomes a column.
    return table.set_axis(range(1, len(table) + 1))


def _check_size(file: Path) -> None:
    rows = size = 0
    for part in parquet.ParquetDataset(file).files:
        with parquet.ParquetFile(part) as source:
            rows += source.metadata.num_rows
            limits.check_shape(rows, len(source.schema_arrow))
            # Parquet stores a repeated text once, so only reading it tells how much memory it takes.
            names = [field.name for field in source.schema_arrow if not pa.types.is_primitive(field.type)]
            for batch in source.iter_batches(_BATCH_ROWS, columns=names, use_threads=False):
                size += batch.nbytes
                check_size(size, limits.MAX_BYTES)
