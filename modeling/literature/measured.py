"""Records from measurements: the store's sessions, or a set of ratings."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import lsq_linear

from modeling.data.dataset import FIVE_POINT, Dataset
from modeling.data.table import find_column
from modeling.literature.quantities import DEVICES, MEANINGS
from storage.errors import InputError
from storage.literature.files import MAX_RECORDS
from storage.literature.record import Point, Record
from storage.tables.reader import column_name

LEAST_POINTS = 3
# Of each device's sessions. They are in no history, so no equation is tried on a point that it has seen.
FITTED_SHARE = 1 / 3
_ROWS_A_COEFFICIENT = 5
_CLASSES = ("bad", "poor", "fair", "good", "excellent")
_LABELS = {
    "stalled": "Whether playback stalled after the start: yes or no.",
    "quality_class": f"The MOS, rounded: {', '.join(_CLASSES)}.",
}
# More of these is no worse. More of any other that we know is no better.
_GOOD = ("throughput_kbps", "video_bitrate_kbps", "video_height_px", "video_fps")
_NETWORK = ("throughput_kbps", "rtt_ms", "packet_loss_pct")
_PLAYBACK = ("video_bitrate_kbps", "stall_duration_s", "startup_delay_s")
# The columns of PoQeMoN and the same group's laboratory set: our name, and the factor to our unit.
_PUBLIC = {
    "qoa_vlcbitrate": ("video_bitrate_kbps", 1),
    "qoa_bufferingtime": ("waiting_s", 1e-3),
    "bitrate_video": ("video_bitrate_kbps", 1),
    "begin_time": ("startup_delay_s", 1e-3),
}
_MEANINGS = MEANINGS | _LABELS | {"waiting_s": "Time spent buffering, the start included, in seconds."}


def build(
    data: Dataset, qos: Sequence[str] = (), *, points: int = 8, seed: int = 42
) -> tuple[list[Record], list[str]]:
    """Returns records made from measurements, and sentences on the data, such as which rows were left out.

    Each record has up to `points` sessions from one device, of one content where there are enough.
    """
    figures = _figures(data)
    names = list(dict.fromkeys(find_column(figures, name) for name in qos)) or _usual(figures, data.name)
    notes = list(data.notes)
    if incomplete := figures[names].isna().any(axis=1).sum():
        notes.append(f"{incomplete:,} rows lack one of {', '.join(names)}, and are left out.")
    sessions = _sessions(data, figures, names).sample(frac=1, random_state=seed)
    # What was rated on several devices is taken from one, or its twin in training would give a test away.
    table = sessions[sessions["device"] == sessions.groupby(["content", *names])["device"].transform("first")]
    if twins := len(sessions) - len(table):
        notes.append(f"{twins:,} sessions repeat one that was rated on another device, and are left out.")
    stem = column_name(data.name).replace("_", "-")[:100]
    fields = [each for _, rows in table.groupby("device") for each in _fields(data, rows, names, points)]
    if not 0 < len(fields) <= MAX_RECORDS:
        raise InputError(
            f"{data.name} has {len(table):,} sessions with all of {', '.join(names)}, which make"
            f" {len(fields):,} records; the limits are 1 and {MAX_RECORDS:,}"
        )
    digits = len(str(len(fields)))
    named = (each | {"id": f"{stem}-{n:0{digits}}"} for n, each in enumerate(fields, 1))
    return list(map(Record.model_validate, named)), notes


def _figures(data: Dataset) -> pd.DataFrame:
    """The data's own numbers, and those that we know under our names."""
    table = data.features.select_dtypes("number").copy()
    for column, (name, factor) in _PUBLIC.items():
        if column in table:
            table[name] = table[column] * factor
    if "video_bitrate_mean" in table and data.derived is not None:  # it came with logs of chunks
        table["video_bitrate_kbps"] = table["video_bitrate_mean"]
        for column, name in (("stall_log", "stall_duration_s"), ("startup_log", "startup_delay_s")):
            if column in data.derived:
                table[name] = np.expm1(data.derived[column])
    return table


def _usual(figures: pd.DataFrame, name: str) -> list[str]:
    for usual in (_NETWORK, (*_PLAYBACK, "waiting_s")):
        if found := [column for column in usual if column in figures]:
            return found
    raise InputError(f"name the QoS columns of {name} with --qos: {', '.join(figures.columns[:40])}")


def _sessions(data: Dataset, figures: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The ratings of one session are averaged."""
    device = data.features.get("device", data.features.get("context", pd.Series("", figures.index)))
    table = figures[names].assign(
        mos=data.scale.converted(data.mos, FIVE_POINT),
        device=device.astype("str").fillna("").str.lower(),
        content=data.groups.get("content", 0),
        stalled=figures.get("stall_duration_s", np.nan),
    )
    numbers = dict.fromkeys([*names, "mos", "stalled"], "mean")
    rows = table.dropna(subset=names).groupby([pd.Series(data.groups["session"]), "device"])
    return rows.agg(numbers | {"content": "first"}).reset_index(level="device").reset_index(drop=True)


def _fields(data: Dataset, rows: pd.DataFrame, names: list[str], points: int) -> Iterator[dict[str, object]]:
    device, held = rows["device"].iloc[0], round(len(rows) * FITTED_SHARE)
    has_equation = held >= _ROWS_A_COEFFICIENT * (len(names) + 1)
    shown = rows.iloc[held * has_equation :].sort_values("content", kind="stable")
    qos = names + ["stalled"] * bool(shown["stalled"].notna().all())
    scaled = f" Scaled from {data.scale}." * (data.scale != FIVE_POINT)
    p1203 = " Computed by P.1203." * any("labels are P.1203's" in note for note in data.notes)
    shared = {
        **dict.fromkeys(("year", "venue", "user_preference", "protocol", "network_type", "video_type")),
        "domain": "video_streaming",
        "device_type": [DEVICES.get(device, device)] * bool(device),
        "scenario": f"Separate sessions of {data.name}" + f", on {device}" * bool(device) + ".",
        "qos_parameter": qos,
        "qos_parameter_definition": {name: _MEANINGS.get(name, f"The column {name}.") for name in qos},
        "qoe_parameter": ["mos", "quality_class"],
        "qoe_parameter_definition": {
            "mos": MEANINGS["mos"] + scaled + p1203,
            "quality_class": _LABELS["quality_class"],
        },
        "source": f"Measurements in {data.name}",
        "labelling": "measured",
    }
    table = {"data_type": "table", "relationship": "See the history.", "description": "Too few to fit."}
    shared |= _fitted(rows.iloc[:held], names) if has_equation else table
    for part in np.array_split(np.arange(len(shown)), -(-len(shown) // points)):
        if len(part) >= LEAST_POINTS:
            yield shared | {"history_log": [_point(row, qos) for _, row in shown.iloc[part].iterrows()]}


def _point(row: pd.Series, names: list[str]) -> Point:
    qos = {
        name: ("yes" if row[name] > 0 else "no") if name == "stalled" else _text(row[name]) for name in names
    }
    mos = round(row["mos"], 2)
    return Point.of(qos, {"mos": f"{mos:g}", "quality_class": _CLASSES[int(mos + 0.5) - 1]}, "measured")


def _fitted(rows: pd.DataFrame, names: list[str]) -> dict[str, object]:
    """Least squares, on the logarithms of what is never negative. No impairment may raise the MOS."""
    logged = rows[names].min() >= 0
    inputs = np.c_[np.ones(len(rows)), *(np.log1p(rows[n]) if logged[n] else rows[n] for n in names)]
    signs = np.array(
        [0, *(1 if name in _GOOD else -(name in _MEANINGS and name != "played_s") for name in names)]
    )
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    weights = lsq_linear(inputs, rows["mos"], bounds, method="bvls").x.round(12)
    error = np.sqrt(np.mean(((inputs @ weights).clip(1, 5) - rows["mos"]) ** 2))
    total, symbols = f"{weights[0]:.4g}", {"MOS": "mos"}
    for name, weight in zip(names, weights[1:], strict=True):
        if weight:
            symbols[letter := f"x{len(symbols)}"] = name
            term = f"ln(1 + {letter})" if logged[name] else letter
            total += f" {'-' if weight < 0 else '+'} {abs(weight):.4g} * {term}"
    return {
        "data_type": "equation",
        "relationship": f"MOS = min(5, max(1, {total}))",
        "description": f"Fitted to {len(rows):,} other sessions, with an RMSE of {error:.2f} on them.",
        "symbols": symbols,
        "ranges": {name: (float(_text(rows[name].min())), float(_text(rows[name].max()))) for name in names},
    }


def _text(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{round(value, 9):.3g}"
