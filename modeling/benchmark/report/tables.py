"""The results as tables of text, for the page."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from modeling.benchmark.results import Row

SPLITS = {
    "session": "By session",
    "content": "By content",
    "viewer": "By viewer",
    "time": "By time",
    "dataset": "On another data set",
    "paper": "The paper's own protocol",
}
_HEADINGS = {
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
class Cell:
    value: str
    interval: str = ""
    published: str = ""


@dataclass(frozen=True)
class Table:
    split: str
    title: str
    headings: list[str]
    lines: list[tuple[Row, list[Cell]]]


def figure(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    if name in ("accuracy", "precision", "recall"):
        return f"{value:.1%}"
    return f"{value:.2f}" if abs(value) >= 2 else f"{value:z.3f}"


def tables_of(results: list[Row]) -> Iterator[Table]:
    """One for each split and kind of model, the best first."""

    def place(row: Row) -> tuple[int, str, bool, bool]:
        return list(SPLITS).index(row["split"]), row.get("tested_on", ""), row["augmented"], "accuracy" in row

    for (_, other, augmented, classifies), found in groupby(sorted(results, key=place), key=place):
        rows = sorted(found, key=lambda row: -row["accuracy"] if classifies else row["rmse"])
        names = [name for name in _HEADINGS if name in rows[0]]
        title = f"On {other}" if other else SPLITS[rows[0]["split"]]
        title += ", augmented" * augmented + ", five classes" * classifies
        headings = [*(_HEADINGS[name] for name in names), "training, s", "predictions a second"]
        yield Table(rows[0]["split"], title, headings, [(row, _cells(row, names)) for row in rows])


def _cells(row: Row, names: list[str]) -> list[Cell]:
    published, timing = row.get("published", {}), row["timing"]
    cells = [
        Cell(
            figure(name, row[name]),
            " to ".join(figure(name, bound) for bound in row["intervals"][name] or ()),
            f"{published[name]:.2%}"
            if name == "accuracy" and name in published
            else f"{published.get(name, '')}",
        )
        for name in names
    ]
    speed = float(f"{timing['predictions_per_s']:.2g}")
    return [*cells, Cell(f"{timing['training_s']:.2f}"), Cell(f"{speed:,.0f}")]
