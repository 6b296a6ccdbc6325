"""Lays the results out as tables of text, for the report."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from modeling.benchmark.document import BenchmarkRow, MetricName
from modeling.benchmark.experiments import ours
from modeling.benchmark.findings import rivals_of_blend
from modeling.benchmark.results import select

# The title of each split's tables, in the order in which they are shown.
SPLITS = {
    "session": "By session",
    "content": "By content",
    "viewer": "By viewer",
    "time": "By time",
    "dataset": "On another data set",
    "paper": "The paper's own protocol",
}
_HEADINGS: dict[MetricName, str] = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "plcc": "PLCC",
    "srcc": "SRCC",
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "precision": "precision",
    "recall": "recall",
}


@dataclass(frozen=True)
class ResultCell:
    """A value as text, with its interval and the value that a paper published, if there are any."""

    value: str
    interval: str = ""
    published: str = ""


@dataclass(frozen=True)
class ResultTable:
    """The results of one kind of model on one split. Each of `lines` is a result and its cells."""

    split: str
    title: str
    headings: list[str]
    lines: list[tuple[BenchmarkRow, list[ResultCell]]]


class _TableKey(NamedTuple):
    """What the rows of one table share. Tables are shown in the order of their keys."""

    split_order: int
    tested_on: str
    augmented: bool
    classifies: bool


def format_metric(name: str, value: float | None) -> str:
    """Formats a value of the metric of that name."""
    if value is None:
        return "-"
    if name in ("accuracy", "precision", "recall"):
        return f"{value:.1%}"
    return f"{value:.2f}" if abs(value) >= 2 else f"{value:z.3f}"


def tables_of(results: list[BenchmarkRow]) -> Iterator[ResultTable]:
    """Yields a table for each split and kind of model, with the best model first."""
    for key, group in groupby(sorted(results, key=_table_key), key=_table_key):
        rows = sorted(group, key=lambda row: -row["accuracy"] if key.classifies else row["rmse"])
        split = rows[0]["split"]
        title = f"On {key.tested_on}" if key.tested_on else SPLITS[split]
        if key.augmented:
            title += ", augmented"
        if key.classifies:
            title += ", five classes"
        names = [name for name in _HEADINGS if name in rows[0]]
        headings = [*(_HEADINGS[name] for name in names), "training, s", "predictions a second"]
        yield ResultTable(split, title, headings, [(row, _cells(row, names)) for row in rows])


def ranking_tables(results: list[BenchmarkRow]) -> list[ResultTable]:
    """Returns a table for each split without a leak, which ranks our blend among the papers' regressors."""
    rows = []
    for blend in select(results, experiment="ours", model=ours.MODEL):
        rows += [blend, *rivals_of_blend(results, blend["split"])]
    return list(tables_of(rows))


def _table_key(row: BenchmarkRow) -> _TableKey:
    return _TableKey(
        list(SPLITS).index(row["split"]), row.get("tested_on", ""), row["augmented"], "accuracy" in row
    )


def _cells(row: BenchmarkRow, names: list[MetricName]) -> list[ResultCell]:
    cells = []
    for name in names:
        interval = " to ".join(format_metric(name, bound) for bound in row["intervals"][name] or ())
        cells.append(ResultCell(format_metric(name, row[name]), interval, _published(row, name)))
    timing = row["timing"]
    rounded_speed = float(f"{timing['predictions_per_s']:.2g}")
    return [*cells, ResultCell(f"{timing['training_s']:.2f}"), ResultCell(f"{rounded_speed:,.0f}")]


def _published(row: BenchmarkRow, name: MetricName) -> str:
    """Returns the paper's value of a metric with all its digits, or "" if the paper gave none."""
    value = row.get("published", {}).get(name)
    if value is None:
        return ""
    return f"{value:.2%}" if name == "accuracy" else str(value)
