"""Converts records to and from JSON. A recording is stored "packed", which means as gzipped JSON."""

import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from storage.errors import RecordError
from storage.files.reading import check_size, check_values, count_values
from storage.recording import Recording
from storage.session import Session

# pydantic's validators and serialisers for the two record types.
RECORDING = TypeAdapter(Recording)
SESSION = TypeAdapter(Session)

# A HAR of 100,000 entries makes a recording of about 100 MB and 6 million values.
MAX_IMPORTED_BYTES = 150_000_000
MAX_IMPORTED_VALUES = 8_000_000
# A recording that is already stored may be as large as the largest HAR that it can come from.
MAX_STORED_BYTES = 1_000_000_000
_BLOCK_BYTES = 1_000_000
_GZIP_ERRORS = (OSError, EOFError, zlib.error)


def pack(recording: Recording) -> bytes:
    """Returns the recording's stored form."""
    return gzip.compress(RECORDING.dump_json(recording), compresslevel=6)


def unpack(data: bytes) -> Recording:
    """Reads a recording from its stored form.

    Raises:
        RecordError: It is corrupt, too large, or from a newer qoelab.
    """
    try:
        # Parsing first takes a third of the memory of `validate_json`, which builds a tree of its own.
        return RECORDING.validate_python(from_json(_decompress(data)))
    except ValidationError as error:
        if any(problem["loc"] == ("format",) for problem in error.errors()):
            raise RecordError("the recording was made by a newer qoelab") from error
        raise RecordError("the recording is corrupt") from error
    except (ValueError, *_GZIP_ERRORS) as error:
        raise RecordError("the recording is corrupt") from error
    except MemoryError:
        raise RecordError("the recording is too large for the memory that is free") from None


def check_importable(data: bytes) -> None:
    """Raises RecordError if a packed recording is over the limits for an import.

    A corrupt one passes, so that a backup with one damaged recording can still be restored.
    """
    values = 0
    with contextlib.suppress(*_GZIP_ERRORS), _limit_errors_as_record_errors():
        for block in _unpacked_blocks(data, MAX_IMPORTED_BYTES):
            values += count_values(block)
            check_values(values, MAX_IMPORTED_VALUES)


def check_intact(data: bytes) -> None:
    """Raises RecordError if a packed recording does not match its checksum. This is quicker than `unpack`."""
    try:
        # Reading to the end makes gzip verify the checksum. The size is not needed.
        _unpacked_size(data)
    except _GZIP_ERRORS as error:
        raise RecordError("the recording is corrupt") from error


def _unpacked_size(data: bytes) -> int:
    with _limit_errors_as_record_errors():
        return sum(map(len, _unpacked_blocks(data, MAX_STORED_BYTES)))


def _decompress(data: bytes) -> bytes:
    """Unpacks the data after measuring it, so that a recording over the limit takes no memory."""
    size = _unpacked_size(data)
    with gzip.open(io.BytesIO(data)) as source:
        return source.read(size)


def _unpacked_blocks(data: bytes, max_bytes: int) -> Iterator[bytes]:
    with gzip.open(io.BytesIO(data)) as source:
        while block := source.read(_BLOCK_BYTES):
            check_size(source.tell(), max_bytes)
            yield block


@contextlib.contextmanager
def _limit_errors_as_record_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise RecordError(f"the recording is too large: unpacked, {error}") from None


def session_json(session: Session, *, without: tuple[str, ...] = ()) -> dict[str, Any]:
    """Returns the session as `--json` prints it, less the fields named in `without`."""
    document: dict[str, Any] = SESSION.dump_python(session, mode="json", exclude=set(without))
    return document
