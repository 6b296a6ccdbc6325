"""Chooses the sessions to learn from: the store's if it has enough, or else those of the bundled sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from storage.address import store_name, store_url
from storage.errors import InputError, NoStoreError
from storage.export.restore import read_sample
from storage.query.selection import Selection
from storage.schema import sessions
from storage.session import SAMPLE, Session
from storage.store import Store

# With fewer sessions, each end of a 90% prediction interval would be estimated from under ten of them.
MIN_SESSIONS = 200
_SAMPLE_NAME = "the bundled sample"
_BATCH_SIZE = 200
_read_sample_once = cache(read_sample)


@dataclass(frozen=True)
class Provenance:
    """Says where sessions came from. The `notes` are sentences for the user, such as why it is the sample."""

    name: str
    notes: tuple[str, ...] = ()

    @property
    def is_sample(self) -> bool:
        return self.name == _SAMPLE_NAME


@dataclass(frozen=True)
class SessionSource:
    """Reads sessions from a store, and falls back on the bundled sample.

    Attributes:
        address: The store's file name or URL. The store need not exist.
        probes: If any are named, only their sessions are read, and the sample never replaces them.
    """

    address: str
    sample_file: Path
    probes: tuple[str, ...] = ()

    def sample(self, reason: str) -> tuple[Sequence[Session], Provenance]:
        """Returns the sample's sessions, with a note that gives the `reason` for using them.

        Raises:
            InputError: Probes were named, so the sample cannot stand in for the store.
        """
        if self.probes and self.probes != (SAMPLE,):
            raise InputError(f"{reason}, from the probes that were named")
        note = f"The sample was used because {reason}."
        return _read_sample_once(self.sample_file), Provenance(_SAMPLE_NAME, (note,))

    def newest(
        self,
        description: str,
        conditions: Sequence[sa.ColumnElement[Any]],
        *,
        limit: int,
        lists: Sequence[str],
    ) -> tuple[Sequence[Session], Provenance]:
        """Returns the store's newest matching sessions, oldest first, or the whole sample if too few match.

        Imported sessions are always left out.

        Args:
            description: The conditions in words, such as "sessions with a MOS", for the note.
            conditions: The SQL conditions on a session. They are not applied to the sample.
            limit: The most sessions to read from the store.
            lists: The lists to load with each session, such as "segments".
        """
        try:
            store = Store(self.address)
        except NoStoreError:
            return self.sample(f"there is no store at {store_name(store_url(self.address))}")
        with store:
            ids = self._newest_ids(store, conditions, limit)
            if len(ids) < MIN_SESSIONS:
                return self.sample(f"{store.name} has {len(ids)} {description}, and it takes {MIN_SESSIONS}")
            stored: list[Session] = []
            for start in range(0, len(ids), _BATCH_SIZE):
                batch = sessions.select().where(sessions.c.id.in_(ids[start : start + _BATCH_SIZE]))
                stored += store.read_sessions(batch.order_by(sessions.c.started_at), lists)
        if len(ids) == limit:
            return stored, Provenance(store.name, (f"These are the newest {limit:,} sessions.",))
        return stored, Provenance(store.name)

    def _newest_ids(
        self, store: Store, conditions: Sequence[sa.ColumnElement[Any]], limit: int
    ) -> Sequence[str]:
        of_probes = Selection(probes=self.probes, without_sample=SAMPLE not in self.probes).conditions()
        query = sa.select(sessions.c.id).where(*of_probes, sessions.c.origin != "imported", *conditions)
        with store.transaction() as connection:
            return connection.scalars(query.order_by(sessions.c.started_at.desc()).limit(limit)).all()[::-1]
