"""The Aparat sets: the collector's SQLite files, and the table of its five network figures."""

import contextlib
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from modeling.data.dataset import Dataset
from modeling.data.table import Choices, from_table

_NETWORK_ONLY = {"throughput", "avg_bitrate", "delay_qos", "jitter", "packet_loss"}
_DURATIONS = r"-\s*([\d.]+)"


def is_database(file: Path) -> bool:
    with contextlib.suppress(sqlite3.Error), contextlib.closing(_opened(file)) as database:
        database.execute("SELECT mos, stalling FROM network_data LIMIT 1")
        return True
    return False


def read(files: Sequence[Path], name: str, choices: Choices) -> Dataset:
    """Its MOS is stored times 100, and its stalls as "position - duration" pairs."""
    tables = []
    for file in files:
        with contextlib.closing(_opened(file)) as database:
            tables.append(pd.read_sql_query("SELECT * FROM network_data", database))
    every_row = pd.concat(tables, ignore_index=True)
    table = every_row.drop_duplicates()
    stalls = (
        table.pop("stalling").astype("str").str.findall(_DURATIONS).map(lambda found: np.array(found, float))
    )
    table = table.assign(
        mos=(table["mos"] / 100).where(table["mos"] > 0),
        stall_count=stalls.map(np.count_nonzero),
        stall_duration_s=stalls.map(np.sum),
    )
    data = from_table(table, name, choices)
    if copies := len(every_row) - len(table):
        return replace(data, notes=(f"{copies:,} rows repeat an earlier row, and are left out.", *data.notes))
    return data


def with_order(data: Dataset) -> Dataset:
    """The network-only table has no times, but its neighbouring rows are alike, as rows in time order are."""
    if {*data.features.columns} != _NETWORK_ONLY or "time" in data.groups:
        return data
    groups = data.groups | {"time": np.arange(len(data.mos))}
    return replace(
        data, groups=groups, notes=(*data.notes, "The split by time takes the rows' order for time.")
    )


def _opened(file: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)
