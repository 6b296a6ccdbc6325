"""Chooses an export's format, and writes its file whole or not at all."""

import contextlib
import gzip
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from storage.errors import InputError
from storage.files.atomic import open_replacement
from storage.files.reading import is_gzip

STDOUT = Path("-")
_FORMAT_BY_SUFFIX = {
    ".csv": "csv",
    ".parquet": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".har": "har",
    ".json": "p1203",
}


def format_by_name(file: Path) -> str | None:
    """Returns the format that the file's suffix stands for, with or without .gz, or None."""
    return _FORMAT_BY_SUFFIX.get(Path(file.name.lower().removesuffix(".gz")).suffix)


def choose_format(file: Path, requested: str | None) -> str:
    """Returns the `requested` format, or else that of the file's suffix. Raises InputError if unknown."""
    known = ", ".join(dict.fromkeys(_FORMAT_BY_SUFFIX.values()))
    chosen = requested.lower() if requested else format_by_name(file)
    if chosen is None:
        suffixes = ", ".join(_FORMAT_BY_SUFFIX)
        raise InputError(f"end the file's name in one of {suffixes}, or give `format=`: {known}")
    if chosen not in _FORMAT_BY_SUFFIX.values():
        raise InputError(f"the format is one of {known}, not {requested!r}")
    return chosen


@contextlib.contextmanager
def open_output(file: Path, *, overwrite: bool, store_name: str, private: bool = True) -> Iterator[IO[bytes]]:
    """Yields a stream to `file`, which appears only if the block ends without an error.

    Args:
        file: A name that ends in .gz is compressed, and - is standard output.
        overwrite: Replaces a file that exists, which is otherwise an InputError.
        store_name: The store in use, which must never be overwritten.
        private: Lets only its owner read the file.
    """
    if file == STDOUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    resolved = file.resolve()
    if not resolved.parent.is_dir() or (file.exists() and not file.is_file()):
        raise InputError(f"{file} is not a file's name in a folder that exists; - is standard output")
    if resolved == Path(store_name).resolve():
        raise InputError(f"{file} is the store itself")
    if resolved.exists() and not overwrite:
        raise InputError(f"{file} exists; `force=True` replaces it")
    with open_replacement(resolved, private=private) as output:
        if is_gzip(file):
            with gzip.GzipFile(resolved.name, "wb", compresslevel=6, fileobj=output) as compressed:
                yield cast(IO[bytes], compressed)
        else:
            yield output
