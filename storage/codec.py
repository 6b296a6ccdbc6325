"""Records as JSON: a recording's stored form, and a session's printed one."""

import gzip
import zlib
from typing import Any

from pydantic import TypeAdapter, ValidationError

from storage.errors import RecordError
from storage.recording import Recording
from storage.session import Session

RECORDING = TypeAdapter(Recording)
SESSION = TypeAdapter(Session)


def pack(recording: Recording) -> bytes:
    return gzip.compress(RECORDING.dump_json(recording), compresslevel=6)


def unpack(data: bytes) -> Recording:
    try:
        return RECORDING.validate_json(gzip.decompress(data))
    except ValidationError as error:
        newer = any(problem["loc"] == ("format",) for problem in error.errors())
        raise RecordError(
            "the recording was made by a newer qoelab" if newer else "the recording is corrupt"
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise RecordError("the recording is corrupt") from error


def session_json(session: Session, *, without: tuple[str, ...] = ()) -> dict[str, Any]:
    document: dict[str, Any] = SESSION.dump_python(session, mode="json", exclude=set(without))
    return document
