"""Takes recordings into the store, and derives stored ones again."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from collector.derive.session import derive_session
from collector.imported.session import derive_imported
from scoring.p1203 import Model
from storage.codec import unpack
from storage.errors import StoreError
from storage.recording import Recording
from storage.session import Session
from storage.spool import Spool
from storage.store import Store


@dataclass(frozen=True)
class Relabelled:
    """`after` is None, and `error` says why, where the session was left as it was."""

    before: Session
    after: Session | None
    error: str | None = None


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
            f"{error}; the recording waits in {file} for the next `measure` or `relabel`"
        ) from error


def drain_spool(store: Store, model: Model) -> int:
    """Stores what waits in the spool, and returns how many. What cannot be stored keeps waiting."""
    stored = 0
    for file in Spool(store.name).waiting():
        with contextlib.suppress(StoreError, OSError):
            recording = unpack(file.read_bytes())
            store.save(_derive(recording, model), recording)
            file.unlink()
            stored += 1
    return stored


def relabel(store: Store, session_ids: list[str], model: Model) -> Iterator[Relabelled]:
    for session_id in session_ids:
        before = store.session(session_id)
        try:
            after = _derive(store.recording(before.id), model)
        except StoreError as error:
            yield Relabelled(before, None, str(error))
            continue
        if after != before:
            store.save(after)
        yield Relabelled(before, after)


def _derive(recording: Recording, model: Model) -> Session:
    return derive_imported(recording, model) if recording.imported else derive_session(recording, model)
