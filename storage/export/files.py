"""Names an export's format, and makes its file whole or not at all."""

import contextlib
import gzip
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from storage.errors import RequestError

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
        raise RequestError(f"end the file's name in one of {', '.join(_FORMATS)}, or give --format: {known}")
    if chosen not in _FORMATS.values():
        raise RequestError(f"the format is one of {known}, not {given!r}")
    return chosen


def is_gzip(file: Path) -> bool:
    return file.suffix.lower() == ".gz"


@contextlib.contextmanager
def writing(file: Path, *, overwrite: bool, store_name: str) -> Iterator[IO[bytes]]:
    if file == STDOUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    real = file.resolve()
    if not real.parent.is_dir() or (file.exists() and not file.is_file()):
        raise RequestError(f"{file} is not a file's name in a folder that exists; - is standard output")
    if real == Path(store_name).resolve():
        raise RequestError(f"{file} is the store itself")
    if real.exists() and not overwrite:
        raise RequestError(f"{file} exists; --force replaces it")
    draft = real.with_name(f".qoelab-{uuid.uuid4().hex}.part")
    try:
        with contextlib.ExitStack() as stack:
            output: IO[bytes] = stack.enter_context(draft.open("xb"))
            if is_gzip(file):
                output = cast(IO[bytes], stack.enter_context(gzip.GzipFile(real.name, "wb", 6, output)))
            yield output
        draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)
