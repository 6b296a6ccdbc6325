"""iQoE: a workbook for each viewer, with a row for each clip that they rated and columns for each chunk."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from modeling.data.dataset import Dataset
from modeling.data.grouping import codes
from modeling.data.playback import log_statistics, with_playback
from modeling.data.table import Choices, from_table
from storage.tables.reader import read_tables

_FPS = 24.0
_NEEDED = (
    "score",
    *(f"c_1_{name}" for name in ("rebuffering_duration", "video_bitrate", "chunk_size", "width", "height")),
)


def fits(folder: Path) -> bool:
    return any(folder.glob("user_*.xlsx"))


def read(folder: Path, name: str, choices: Choices) -> Dataset:
    workbooks = read_tables(sorted(folder.glob("user_*.xlsx")), numbers=_NEEDED)
    ratings = workbooks.rows
    chunks = ratings.filter(regex=r"^c_\d+_")
    clip = codes(pd.util.hash_pandas_object(chunks.round(6), index=False))
    clips = chunks.groupby(clip).first()
    clips.columns = pd.MultiIndex.from_tuples(
        [(int(n), what) for _, n, what in clips.columns.str.split("_", n=2)]
    )
    logs = pd.DataFrame(clips.stack(level=0)).sort_index().reset_index(level=1, drop=True)
    logs = logs.reset_index(names="session").rename(columns={"rep_index": "representation_index"})
    table = log_statistics(logs).iloc[clip].set_axis(ratings.index)
    data = from_table(
        table.assign(score=ratings["score"], viewer=ratings["file"], session=clip), name, choices
    )
    logs = logs.assign(chunk_duration=logs["chunk_size"] / 125 / logs["video_bitrate"], framerate=_FPS)
    note = f"The labels are single viewers' ratings. P.1203 assumes {_FPS:g} fps and a 1920x1080 display."
    notes = (*workbooks.notes, *data.notes, note)
    return with_playback(replace(data, notes=notes), logs, ["pc"] * len(clips), sessions=clip)
