"""Reads iQoE, a public data set of individual viewers' ratings of streamed clips.

It has a workbook for each viewer, with a row for each clip that they rated. The clip's chunks lie side by
side in that row, in columns such as `c_1_video_bitrate`.
"""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from modeling.data.dataset import Dataset
from modeling.data.grouping import codes
from modeling.data.playback import log_statistics, with_playback
from modeling.data.table import DatasetOptions, from_table
from storage.tables.reader import read_tables

_FPS = 24.0
_BYTES_PER_KILOBIT = 125
_REQUIRED_COLUMNS = (
    "score",
    *(f"c_1_{name}" for name in ("rebuffering_duration", "video_bitrate", "chunk_size", "width", "height")),
)


def fits(folder: Path) -> bool:
    return any(folder.glob("user_*.xlsx"))


def read(folder: Path, name: str, options: DatasetOptions) -> Dataset:
    """Returns a row for each rating.

    Rows with identical chunks rate the same clip, and count as one session.
    """
    workbooks = read_tables(sorted(folder.glob("user_*.xlsx")), numbers=_REQUIRED_COLUMNS)
    ratings = workbooks.rows
    chunks = ratings.filter(regex=r"^c_\d+_")
    clip_of_rating = codes(pd.util.hash_pandas_object(chunks.round(6), index=False))
    clips = chunks.groupby(clip_of_rating).first()
    logs = _logs(clips)
    table = log_statistics(logs).iloc[clip_of_rating].set_axis(ratings.index)
    table = table.assign(score=ratings["score"], viewer=ratings["file"], session=clip_of_rating)
    data = from_table(table, name, options)

    durations_s = logs["chunk_size"] / _BYTES_PER_KILOBIT / logs["video_bitrate"]
    logs = logs.assign(chunk_duration=durations_s, framerate=_FPS)
    note = f"The labels are single viewers' ratings. P.1203 assumes {_FPS:g} fps and a 1920x1080 display."
    notes = (*workbooks.notes, *data.notes, note)
    return with_playback(replace(data, notes=notes), logs, ["pc"] * len(clips), sessions=clip_of_rating)


def _logs(clips: pd.DataFrame) -> pd.DataFrame:
    """Turns a row for each clip into a row for each chunk."""
    columns = [(int(chunk), field) for _, chunk, field in clips.columns.str.split("_", n=2)]
    by_chunk = clips.set_axis(pd.MultiIndex.from_tuples(columns), axis=1).stack(level=0)
    logs = pd.DataFrame(by_chunk).sort_index().reset_index(level=1, drop=True)
    return logs.reset_index(names="session").rename(columns={"rep_index": "representation_index"})
