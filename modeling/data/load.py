"""Reads the data set at a path, by its layout."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from modeling.data.dataset import Dataset
from modeling.data.public import amour, aparat, iqoe, p1203_open, waterloo
from modeling.data.stored import from_store
from modeling.data.table import Choices, from_table
from storage.errors import InputError
from storage.tables.reader import read_table

_TABLES = (".csv", ".tsv", ".parquet", ".xlsx")
_DATABASES = (".db", ".sqlite", ".sqlite3")


def load(path: Path, choices: Choices | None = None) -> Dataset:
    """A table, an SQLite store, or the folder of a public set."""
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    return _read(path, path.resolve().name, choices or Choices())


def check_probes(path: object, probes: object) -> None:
    if path and probes:
        raise InputError(
            "--probe chooses among the store's sessions, so name the store with --db, not --data"
        )


def load_or_stored(path: Path | None, address: str, probes: Sequence[str], choices: Choices) -> Dataset:
    check_probes(path, probes)
    return load(path, choices) if path else from_store(address, choices, probes)


def _read(path: Path, name: str, choices: Choices) -> Dataset:
    if path.name == "data.csv" and waterloo.fits(path.parent):
        return _read(path.parent, path.resolve().parent.name, choices)
    if path.is_dir():
        for layout in (waterloo, iqoe, p1203_open):
            if layout.fits(path):
                data: Dataset = layout.read(path, name, choices)
                return data
        if databases := [file for file in sorted(path.glob("*.db")) if aparat.is_database(file)]:
            return aparat.read(databases, name, choices)
        tables = sorted(
            file for file in [*path.glob("*"), *path.glob("data/*")] if file.suffix.lower() in _TABLES
        )
        if len(tables) != 1:
            raise InputError(
                f"{path} is no data set that is known, and has {len(tables)} tables; name one file"
            )
        return _read(tables[0], name, choices)
    if path.suffix.lower() in _DATABASES:
        return (
            aparat.read([path], name, choices) if aparat.is_database(path) else from_store(str(path), choices)
        )
    table = read_table(path)
    data = from_table(table.rows, name, choices)
    return amour.with_p1203(aparat.with_order(replace(data, notes=table.notes + data.notes)))
