"""The sessions that answers are learned from: the store's where it has enough, else the bundled sample's."""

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

# With fewer, the ends of a 90% interval rest on under ten sessions each.
ENOUGH = 200
THE_SAMPLE = "the bundled sample"
_BATCH = 200
_read_sample = cache(read_sample)


@dataclass(frozen=True)
class Provenance:
    """Where sessions came from and, for the sample, why."""

    name: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class SessionSource:
    """With `probes`, only those of the store will do."""

    address: str
    sample_file: Path
    probes: tuple[str, ...] = ()

    def sample(self, reason: str) -> tuple[Sequence[Session], Provenance]:
        if self.probes and self.probes != (SAMPLE,):
            raise InputError(f"{reason}, from the probes that were named")
        return _read_sample(self.sample_file), Provenance(
            THE_SAMPLE, (f"The sample was used because {reason}.",)
        )

    def newest(
        self, what: str, conditions: Sequence[sa.ColumnElement[Any]], *, most: int, lists: Sequence[str]
    ) -> tuple[Sequence[Session], Provenance]:
        """`what` describes the `conditions`, which the caller must apply to the sample itself."""
        try:
            store = Store(self.address)
        except NoStoreError:
            return self.sample(f"there is no store at {store_name(store_url(self.address))}")
        own = Selection(probes=self.probes, without_sample=SAMPLE not in self.probes).conditions()
        query = sessions.select().where(*own, sessions.c.origin != "imported", *conditions)
        with store:
            with store.transaction() as connection:
                newest = query.with_only_columns(sessions.c.id).order_by(sessions.c.started_at.desc())
                ids = connection.scalars(newest.limit(most)).all()[::-1]
            if len(ids) < ENOUGH:
                return self.sample(f"{store.name} has {len(ids)} {what}, and it takes {ENOUGH}")
            found: list[Session] = []
            for at in range(0, len(ids), _BATCH):
                batch = sessions.select().where(sessions.c.id.in_(ids[at : at + _BATCH]))
                found += store.read_sessions(batch.order_by(sessions.c.started_at), lists)
        return found, Provenance(
            store.name, (f"These are the newest {most:,} sessions.",) * (len(ids) == most)
        )
