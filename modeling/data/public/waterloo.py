"""Reads Waterloo SQoE-III and IV, two public data sets of rated streaming sessions.

Each has data.csv, and in streaming_logs/ a log of chunks for each row of that file.
"""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from modeling.data.dataset import Dataset
from modeling.data.playback import REQUIRED_COLUMNS, log_statistics, with_playback
from modeling.data.table import DatasetOptions, from_table, labelled_rows
from storage.errors import InputError
from storage.tables.reader import read_table, read_tables

# The id columns that Ahmed et al. (2025) use as features.
_PAPER_IDS = ["content"]


def fits(folder: Path) -> bool:
    return (folder / "data.csv").is_file() and (folder / "streaming_logs").is_dir()


def read(folder: Path, name: str, options: DatasetOptions) -> Dataset:
    """Returns a row for each rated session, with the statistics of its log as features."""
    table = read_table(folder / "data.csv")
    rows, _, label_notes = labelled_rows(table.rows, options.target)
    if "streaming_log" not in rows or rows["streaming_log"].isna().any():
        raise InputError(f"every row of {folder / 'data.csv'} needs a streaming_log")
    files = [folder / "streaming_logs" / Path(str(log)).name for log in rows["streaming_log"]]
    log_files = read_tables(files, numbers=REQUIRED_COLUMNS)
    logs = log_files.rows.rename(columns={"file": "session"})
    statistics = log_statistics(logs.select_dtypes("number")).set_axis(rows.index)
    # The bandwidth trace and the bitrate algorithm describe the test's setup, not what viewers saw.
    setup = {column: "the test's own setup" for column in ("trace", "abr") if column in rows}
    data = from_table(pd.concat([rows, statistics], axis=1), name, options, left_out=setup)
    devices = rows.get("device", pd.Series("pc", rows.index)).astype("str").str.lower().tolist()
    ids = rows.filter(_PAPER_IDS).reset_index(drop=True)
    notes = table.notes + label_notes + log_files.notes + data.notes
    return with_playback(replace(data, paper_ids=ids, notes=notes), logs, devices)
