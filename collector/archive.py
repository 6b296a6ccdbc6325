"""Takes recordings into the store, and derives stored ones again."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

from collector.capture.redact import redact_text
from collector.derive.assembly import assemble_session
from collector.derive.metrics import all_unknown
from collector.derive.session import derive_session
from collector.imported.session import derive_imported
from scoring.label import rescore
from scoring.p1203 import Model
from storage.codec import unpack
from storage.errors import RecordError, RequestError, StoreError
from storage.export.restore import Restored
from storage.recording import Fault, Recording
from storage.session import OCCASIONAL, Session
from storage.spool import Spool
from storage.store import Store


@dataclass(frozen=True)
class Relabelled:
    """`after` is None, and `error` says why, where the session was left as it was."""

    before: Session
    after: Session | None
    error: str | None = None


def derive_safely(recording: Recording, model: Model) -> Session:
    """A bug in deriving must not cost the recording: stored as `invalid`, it waits for `relabel`."""
    try:
        return _derive(recording, model)
    except RecordError as error:
        metrics = tuple(
            field.name
            for field in fields(Session)
            if field.type in (int | None, float | None) and not field.name.startswith(OCCASIONAL)
        )
        unknown = all_unknown(metrics, "the session is invalid")
        return assemble_session(recording, Fault("invalid", str(error)), unknown, (), ())


def archive(store: Store, session: Session, recording: Recording) -> None:
    """Where the store refuses, the recording waits in the spool, and the StoreError says so."""
    try:
        store.save(session, recording)
    except StoreError as error:
        try:
            file = Spool(store.name).keep(recording)
        except OSError as also:
            raise StoreError(f"{error}; the recording could not be kept elsewhere either: {also}") from error
        raise StoreError(
            f"{error}; the recording waits in {file} for the next `measure`, `run` or `relabel`"
        ) from error


def store_spooled(store: Store, file: Path, model: Model) -> Session:
    """The file goes only after the store has the session. Storing it again changes nothing."""
    recording = unpack(file.read_bytes())
    session = derive_safely(recording, model)
    store.save(session, recording)
    file.unlink(missing_ok=True)
    return session


def import_spooled(file: Path, address: str, model: Model) -> Restored:
    """For a file from another probe's or store's spool. It is left where it is."""
    try:
        data = file.read_bytes()
        session = derive_safely(unpack(data), model)
    except (OSError, RecordError) as error:
        raise RequestError(f"{file}: {getattr(error, 'strerror', error)}") from error
    with Store(address, create=True) as store:
        return Restored(sessions=1, added=store.add_missing([(session, data)]))


def drain_spool(store: Store, model: Model) -> int:
    """Stores what waits in the spool, and returns how many. What cannot be stored keeps waiting."""
    stored = 0
    with contextlib.suppress(StoreError):
        for file in Spool(store.name).waiting():
            with contextlib.suppress(RecordError, OSError):
                store_spooled(store, file, model)
                stored += 1
    return stored


def relabel(store: Store, session_ids: list[str], model: Model) -> Iterator[Relabelled]:
    """A session without its recording cannot be derived, but its segments and stalls are scored again."""
    for session_id in session_ids:
        before = store.session(session_id)
        try:
            data = store.packed_recording(before.id)
            after = _derive(unpack(data), model) if data is not None else rescore(before, model)
        except StoreError as error:
            yield Relabelled(before, None, str(error))
            continue
        if after != before:
            store.save(after)
        yield Relabelled(before, after)


def _derive(recording: Recording, model: Model) -> Session:
    try:
        return derive_imported(recording, model) if recording.imported else derive_session(recording, model)
    except Exception as error:
        cause = redact_text(f"{type(error).__name__}: {error}")[:300]
        raise RecordError(f"qoelab could not derive the session from its recording ({cause})") from error
