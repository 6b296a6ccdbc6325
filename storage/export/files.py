"""Names an export's format, and makes its file whole or not at all."""

import contextlib
import gzip
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from storage.errors import InputError
from storage.files.atomic import replacing
from storage.files.reading import is_gzip

STDOUT = Path("-")
_FORMATS = {
    ".csv": "csv",
    ".parquet": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".har": "har",
    ".json": "p1203",
}


def format_by_name(file: Path) -> str | None:
    return _FORMATS.get(Path(file.name.lower().removesuffix(".gz")).suffix)


def choose_format(file: Path, given: str | None) -> str:
    known = ", ".join(dict.fromkeys(_FORMATS.values()))
    chosen = given.lower() if given else format_by_name(file)
    if chosen is None:
        raise InputError(f"end the file's name in one of {', '.join(_FORMATS)}, or give --format: {known}")
    if chosen not in _FORMATS.values():
        raise InputError(f"the format is one of {known}, not {given!r}")
    return chosen


@contextlib.contextmanager
def writing(file: Path, *, overwrite: bool, store_name: str, private: bool = True) -> Iterator[IO[bytes]]:
    """Yields a stream to `file`, which appears only if the block ends without an error.

    A name that ends in .gz is compressed, and - is standard output. Only its owner can read a `private` file.
    """
    if file == STDOUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    real = file.resolve()
    if not real.parent.is_dir() or (file.exists() and not file.is_file()):
        raise InputError(f"{file} is not a file's name in a folder that exists; - is standard output")
    if real == Path(store_name).resolve():
        raise InputError(f"{file} is the store itself")
    if real.exists() and not overwrite:
        raise InputError(f"{file} exists; --force replaces it")
    with replacing(real, private=private) as output:
        if is_gzip(file):
            with gzip.GzipFile(real.name, "wb", 6, output) as compressed:
                yield cast(IO[bytes], compressed)
        else:
            yield output
