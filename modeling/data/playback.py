"""What follows from a log of played chunks: statistics, P.1203's scores and the impact factors.

A log has Waterloo's columns, and `session`, which counts from 0. The first wait is the start-up delay.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modeling.arrays import Floats, Integers
from modeling.augmentation.factors import factors_of_logs
from modeling.data.dataset import Dataset
from scoring.p1203 import DocumentError, Score, load_model, score_batch, whole_frame_durations
from storage.errors import InputError

NEEDED = ("rebuffering_duration", "video_bitrate", "chunk_duration", "framerate", "width", "height")
_PICTURE = ("vmaf", "ssimplus", "psnr", "ssim", "msssim", "vqm", "strred", "qp")
_RECENT_S = 4.0

Log = Mapping[str, Floats]


def log_statistics(logs: pd.DataFrame) -> pd.DataFrame:
    """The second paper's features."""
    grouped = logs.drop(columns="representation_index", errors="ignore").groupby("session")
    table = grouped.agg(["mean", "std", "min", "max"])
    return table.set_axis(["_".join(pair) for pair in table.columns], axis=1).reset_index(drop=True)


def with_playback(
    data: Dataset,
    logs: pd.DataFrame,
    devices: Sequence[str],
    *,
    sessions: Integers | None = None,
    documents: Sequence[Mapping[str, Any]] | None = None,
) -> Dataset:
    """`devices` and P.1203's `documents` are by log. `sessions` gives each row's log, or -1 for none."""
    columns = {str(name): logs[name].to_numpy(float) for name in logs.select_dtypes("number")}
    each = [
        {name: values[rows] for name, values in columns.items()}
        for rows in logs.groupby("session").indices.values()
    ]
    model = load_model()
    try:
        scores = score_batch(documents or list(map(_document, each, devices)), model)
    except DocumentError as error:
        raise InputError(f"P.1203 cannot score a log of {data.name}: {error}") from None
    rows = np.arange(len(each)) if sessions is None else sessions
    derived = pd.DataFrame(map(_described, each, scores)).reindex(rows).reset_index(drop=True)
    factors = factors_of_logs(logs, [score.o22 for score in scores]).reindex(rows).reset_index(drop=True)
    return replace(
        data,
        derived=derived.loc[:, (derived.nunique() > 1) & ~derived.columns.isin(data.features.columns)],
        p1203=derived["p1203_mos"].to_numpy(),
        factors=factors.fillna(factors.median()),
        notes=(*data.notes, f"P.1203 is {model.name}, which takes every codec for H.264."),
    )


def _waits(log: Log) -> tuple[Floats, Floats]:
    """Where each chunk starts, and the wait before it."""
    return np.cumsum(log["chunk_duration"]) - log["chunk_duration"], log["rebuffering_duration"]


def _document(log: Log, device: str) -> dict[str, Any]:
    durations = whole_frame_durations(log["chunk_duration"].tolist(), log["framerate"].tolist())
    starts, waits = _waits(log)
    video = [
        {"start": start, "duration": duration, "codec": "h264", "bitrate": kbps, "fps": fps}
        | {"resolution": f"{width:.0f}x{height:.0f}"}
        for start, duration, kbps, fps, width, height in zip(
            starts.tolist(),
            durations,
            *(log[name].tolist() for name in ("video_bitrate", "framerate", "width", "height")),
            strict=True,
        )
    ]
    stalls = [
        [start, wait]
        for start, wait in zip(starts.tolist(), waits.tolist(), strict=True)
        if wait or not start
    ]
    viewing = {
        "device": "mobile" if device in ("phone", "mobile") else "pc",
        "displaySize": "3840x2160" if device == "uhdtv" else "1920x1080",
    }
    return {"IGen": viewing, "I11": {"segments": []}, "I13": {"segments": video}, "I23": {"stalling": stalls}}


def _described(log: Log, score: Score) -> dict[str, float]:
    """What viewers mind: the mean, the worst and the latest quality, its drops, and waiting."""
    starts, waits = _waits(log)
    seconds, played_s = log["chunk_duration"], log["chunk_duration"].sum()
    stalls = np.r_[0, waits[1:]]
    recency = np.exp((starts - starts[-1]) / _RECENT_S)
    found = {
        "p1203_mos": score.o46,
        "p1203_coding": score.o35,
        "p1203_stalling": score.o23,
        "startup_log": np.log1p(waits[0]),
        "stall_number": np.count_nonzero(stalls),
        "stall_log": np.log1p(stalls.sum()),
        "stall_share": stalls.sum() / (stalls.sum() + played_s),
        "stall_roots": np.sqrt(stalls).sum(),
        "stall_recent": np.sqrt(stalls) @ recency,
        "wait_share": waits.sum() / (waits.sum() + played_s),
        "switch_number": np.count_nonzero(np.diff(log.get("representation_index", log["height"]))),
    }
    ends = np.arange(len(score.o22), dtype=float)
    series = {
        "p1203_video": (score.o22, np.ones_like(ends), np.exp((ends - ends[-1]) / _RECENT_S)),
        "log_bitrate": (np.log(log["video_bitrate"]), seconds, recency),
        "log_height": (np.log(log["height"]), seconds, recency),
    } | {name: (log[name], seconds, recency) for name in _PICTURE if name in log}
    for name, (values, weights, recent) in series.items():
        found[f"{name}_level"] = np.average(values, weights=weights)
        found[f"{name}_recent"] = np.average(values, weights=weights * recent)
        if name in ("p1203_video", "vmaf", "ssimplus"):
            steps = np.diff(values)
            found[f"{name}_first"], found[f"{name}_least"] = values[0], values.min()
            found[f"{name}_drops"] = -steps[steps < 0].sum() / played_s
            found[f"{name}_rises"] = steps[steps > 0].sum() / played_s
    # A freeze annoys more where the picture was good.
    before = score.o22[(starts - 1).clip(0, len(ends) - 1).astype(int)]
    return found | {"stall_by_quality": np.sqrt(stalls) @ before}
