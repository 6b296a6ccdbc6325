"""Finished sessions on their way to the store: in the spool, or in memory while the disk is full."""

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from collector.daemon import logs
from collector.daemon.archive import derive_safely
from collector.daemon.state_dir import home_folder, is_occupied
from scoring.p1203 import Model
from storage.codec import pack, unpack
from storage.errors import RecordError
from storage.recording import Recording
from storage.session import Session
from storage.spool import Spool
from storage.store import Store

MAX_HELD_BYTES = 50_000_000
# Another daemon that is away for longer than a restart takes has probably been renamed or retired.
ADOPT_AFTER_S = 600


class Outbox:
    """Holds the sessions of the daemon `probe` until they are stored. One thread adds, and another delivers.

    All daemons of a store share its spool. Each leaves the others' sessions alone, because the daemon that
    stores a session is the one that checks the alert rules on it.
    """

    def __init__(self, address: str, probe: str, model: Model) -> None:
        self.spool = Spool(address)
        self._address = address
        self._probe = probe
        self._model = model
        self._held: dict[str, bytes] = {}
        self._refused: set[Path] = set()
        self._owners: dict[Path, str] = {}
        self._absent_since: dict[str, float] = {}

    @property
    def held(self) -> int:
        return len(self._held)

    @property
    def waiting(self) -> int:
        return self.held + sum(file not in self._owners for file in self.spool.waiting())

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

    def deliver(self, store: Store, on_stored: Callable[[Session], None]) -> Iterator[None]:
        """Stores one session at each step. A file that is corrupt or refused stays, and holds up no other.

        A session leaves the outbox only after `on_stored` has returned, so that no rule misses it.
        """
        save = partial(self._save, store, on_stored)
        for recording_id, data in list(self._held.items()):
            with contextlib.suppress(RecordError):
                save(unpack(data))
                self._held.pop(recording_id, None)
                yield
        files = self.spool.waiting()
        self._owners = {file: self._owners[file] for file in files if file in self._owners}
        for file in files:
            if file in self._refused or (file in self._owners and self._is_anothers(self._owners[file])):
                continue
            try:
                recording = unpack(file.read_bytes())
                if self._is_anothers(recording.plan.probe):
                    self._owners[file] = recording.plan.probe
                    continue
                save(recording)
                file.unlink(missing_ok=True)
            except FileNotFoundError:  # another process has stored it
                continue
            except (RecordError, OSError) as error:
                self._refused.add(file)
                logs.error("spool_refused", f"{file} stays in the spool until the next start: {error}")
            yield

    def _save(self, store: Store, on_stored: Callable[[Session], None], recording: Recording) -> None:
        session = derive_safely(recording, self._model)
        store.save(session, recording)
        on_stored(session)

    def _is_anothers(self, probe: str) -> bool:
        """Returns whether another daemon on this machine has that name, and is running or may soon be."""
        home = home_folder(probe, self._address)
        if probe == self._probe or not home.exists():
            return False
        if is_occupied(home):
            self._absent_since.pop(probe, None)
            return True
        return time.monotonic() - self._absent_since.setdefault(probe, time.monotonic()) < ADOPT_AFTER_S
