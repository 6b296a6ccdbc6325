"""Reads a user's file up to a size limit, as bytes, UTF-8 text or TOML, and explains what goes wrong.

The functions raise plain errors that give only the cause. `explain_errors` adds the file's name:

    with explain_errors(f"the cookie file {file}", PlanError):
        text = read_text(file, MAX_BYTES)
"""

import contextlib
import csv
import gzip
import io
import tomllib
import zipfile
import zlib
from collections.abc import Iterator
from importlib.resources.abc import Traversable
from typing import IO, Any, Literal, cast

from pydantic import ValidationError

from storage.errors import InputError
from storage.files.validation import describe_first_error

# UTF-8, with or without a byte-order mark.
ENCODING = "utf-8-sig"
NOT_UTF8 = "it is not text in UTF-8; save it as UTF-8"

_CONTENT_ERRORS = (ValueError, EOFError, RecursionError, csv.Error, zlib.error, zipfile.BadZipFile)


@contextlib.contextmanager
def explain_errors(name: object, error_type: type[Exception] = InputError) -> Iterator[None]:
    """Turns an error in reading or parsing a file into an `error_type` that gives `name` and the cause."""
    try:
        yield
    except (OSError, MemoryError) as error:
        raise error_type(f"{name} cannot be read: {describe_error(error)}") from None
    except _CONTENT_ERRORS as error:
        raise error_type(f"{name} cannot be used: {describe_error(error)}") from None


def describe_error(error: Exception) -> str:
    """Returns the cause of an error in reading a file, in words for the user, without the file's name."""
    match error:
        case UnicodeDecodeError():
            return NOT_UTF8
        case ValidationError():
            return describe_first_error(error)
        case MemoryError():
            return "there is not enough memory for it"
        case RecursionError():
            return "it is nested too deeply"
        case OSError(strerror=str(cause)):
            return cause
    return str(error)


def is_gzip(file: Traversable) -> bool:
    return file.name.lower().endswith(".gz")


def check_size(size: int, max_bytes: int) -> None:
    """Raises ValueError if `size` is over the limit."""
    if size > max_bytes:
        limit = f"{max_bytes / 10**6:,g} MB" if max_bytes >= 10**6 else f"{max_bytes:,} bytes"
        raise ValueError(f"it is over the limit of {limit}")


def count_values(json_text: str | bytes) -> int:
    """Estimates how many values a JSON text holds, since parsing takes memory for each, however short.

    It counts the commas and the opening brackets, including any inside strings.
    """
    if isinstance(json_text, str):
        return sum(json_text.count(mark) for mark in ",[{")
    return sum(json_text.count(mark) for mark in b",[{")


def check_values(count: int, max_values: int) -> None:
    """Raises ValueError if a count of JSON values is over the limit."""
    if count > max_values:
        raise ValueError(f"it is over the limit of {max_values:,} JSON values")


@contextlib.contextmanager
def open_bytes(file: Traversable, max_bytes: int | None, *, unpack: bool = False) -> Iterator[IO[bytes]]:
    """Opens a file, from which reading more than `max_bytes` raises ValueError.

    With `unpack`, a file whose name ends in .gz is unpacked, and the limit holds for what comes out.
    """
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(file.open("rb"))
        if unpack and is_gzip(file):
            source = cast(IO[bytes], stack.enter_context(gzip.open(source)))
        yield source if max_bytes is None else io.BufferedReader(_CappedStream(source, max_bytes))


@contextlib.contextmanager
def open_text(file: Traversable, max_bytes: int | None, *, unpack: bool = False) -> Iterator[IO[str]]:
    """Opens a file as `open_bytes` does, and decodes it as `as_text` does."""
    with open_bytes(file, max_bytes, unpack=unpack) as source, as_text(source) as text:
        yield text


def read_bytes(file: Traversable, max_bytes: int, *, unpack: bool = False) -> bytes:
    """Returns a file's bytes, within the limit of `open_bytes`."""
    with open_bytes(file, max_bytes, unpack=unpack) as source:
        return source.read()


def read_text(file: Traversable, max_bytes: int) -> str:
    """Returns a file's text, within the limit of `open_bytes`."""
    with open_text(file, max_bytes) as text:
        return text.read()


def load_toml(file: Traversable, max_bytes: int = 1_000_000) -> dict[str, Any]:
    """Returns the tables of a TOML file."""
    try:
        return tomllib.loads(read_text(file, max_bytes))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"it is not TOML: {describe_error(error)}") from None


def as_text(source: IO[bytes], errors: Literal["strict", "replace"] = "strict") -> IO[str]:
    """Decodes a stream as it is read. Every kind of line end becomes a newline."""
    return io.TextIOWrapper(source, ENCODING, errors)


class _CappedStream(io.RawIOBase):
    """Raises ValueError once more than `max_bytes` have been read.

    It counts the bytes as they come, since pipes and compressed files do not tell their size.
    """

    def __init__(self, source: IO[bytes], max_bytes: int) -> None:
        self._source = source
        self._max_bytes = max_bytes
        self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._source.read(len(buffer))
        self._size += len(data)
        check_size(self._size, self._max_bytes)
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        data = self._source.read(self._max_bytes - self._size + 1)
        self._size += len(data)
        check_size(self._size, self._max_bytes)
        return data
