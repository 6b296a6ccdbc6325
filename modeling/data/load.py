"""Reads the data set at a path, choosing the reader by the layout of its files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from modeling.data.dataset import Dataset
from modeling.data.public import amour, aparat, iqoe, p1203_open, waterloo
from modeling.data.stored import from_store
from modeling.data.table import DatasetOptions, from_table
from storage.errors import InputError
from storage.tables.reader import read_table

_TABLES = (".csv", ".tsv", ".parquet", ".xlsx")
_DATABASES = (".db", ".sqlite", ".sqlite3")


def load(path: Path, options: DatasetOptions | None = None) -> Dataset:
    """Reads a table, an SQLite store, or a folder that holds a public set or a single table.

    Raises:
        InputError: The path holds no data that can be learned from. The message says why.
    """
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    return _read(path, path.resolve().name, options or DatasetOptions())


def check_probes(path: object, probes: object) -> None:
    """Raises an InputError if both a data set's path and probes are given."""
    if path and probes:
        raise InputError(
            "`probe=` chooses among the store's sessions, so name the store with `db=`, not `data=`"
        )


def load_or_stored(
    path: Path | None, address: str, probes: Sequence[str], options: DatasetOptions
) -> Dataset:
    """Reads the data set at `path` or, without one, the sessions of `probes` in the store at `address`."""
    check_probes(path, probes)
    return load(path, options) if path else from_store(address, options, probes)


def _read(path: Path, name: str, options: DatasetOptions) -> Dataset:
    if path.name == "data.csv" and waterloo.fits(path.parent):
        return _read_folder(path.parent, path.resolve().parent.name, options)
    if path.is_dir():
        return _read_folder(path, name, options)
    if path.suffix.lower() in _DATABASES:
        if aparat.is_database(path):
            return aparat.read([path], name, options)
        return from_store(str(path), options)
    table = read_table(path)
    data = from_table(table.rows, name, options)
    data = replace(data, notes=table.notes + data.notes)
    # Two public sets are plain tables, which these two functions recognise by their columns.
    return amour.with_p1203(aparat.with_order(data))


def _read_folder(folder: Path, name: str, options: DatasetOptions) -> Dataset:
    for layout in (waterloo, iqoe, p1203_open):
        if layout.fits(folder):
            data: Dataset = layout.read(folder, name, options)
            return data
    if databases := [file for file in sorted(folder.glob("*.db")) if aparat.is_database(file)]:
        return aparat.read(databases, name, options)
    files = [*folder.glob("*"), *folder.glob("data/*")]
    tables = [file for file in files if file.suffix.lower() in _TABLES]
    if len(tables) != 1:
        raise InputError(
            f"{folder} is no data set that is known, and has {len(tables)} tables; name one file"
        )
    return _read(tables[0], name, options)
