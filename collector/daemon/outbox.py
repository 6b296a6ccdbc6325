"""Finished sessions on their way to the store: in the spool, or in memory while the disk is full."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from collector.archive import derive_safely, store_spooled
from collector.daemon import logs
from scoring.p1203 import Model
from storage.codec import pack, unpack
from storage.errors import RecordError
from storage.recording import Recording
from storage.session import Session
from storage.spool import Spool
from storage.store import Store

MAX_HELD_BYTES = 50_000_000


class Outbox:
    """One thread adds, and another delivers."""

    def __init__(self, store_name: str, model: Model) -> None:
        self.spool = Spool(store_name)
        self._model = model
        self._held: dict[str, bytes] = {}
        self._refused: set[Path] = set()

    @property
    def held(self) -> int:
        return len(self._held)

    @property
    def waiting(self) -> int:
        return self.held + len(self.spool.waiting())

    @property
    def is_full(self) -> bool:
        return sum(map(len, list(self._held.values()))) >= MAX_HELD_BYTES

    def add(self, recording: Recording) -> None:
        data = pack(recording)
        try:
            self.spool.keep_packed(recording.id, data)
        except OSError as error:
            self._held[recording.id] = data
            message = f"the spool cannot be written ({error.strerror}), so a session waits in memory"
            logs.warning("spool_failed", message, session=recording.id)

    def spool_held(self) -> None:
        for recording_id, data in list(self._held.items()):
            with contextlib.suppress(OSError):
                self.spool.keep_packed(recording_id, data)
                self._held.pop(recording_id, None)

    def deliver(self, store: Store) -> Iterator[Session]:
        """A file that is corrupt or refused stays where it is, and holds up no other."""
        for recording_id, data in list(self._held.items()):
            recording = unpack(data)
            session = derive_safely(recording, self._model)
            with contextlib.suppress(RecordError):
                store.save(session, recording)
                self._held.pop(recording_id, None)
                yield session
        for file in self.spool.waiting():
            if file in self._refused:
                continue
            try:
                yield store_spooled(store, file, self._model)
            except FileNotFoundError:  # another process has stored it
                continue
            except (RecordError, OSError) as error:
                self._refused.add(file)
                logs.error("spool_refused", f"{file} stays in the spool until the next start: {error}")
