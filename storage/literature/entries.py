"""Records in the store, each with its status and, if it was extracted, its paper and its reviews."""

from collections.abc import Collection, Iterable, Sequence
from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from storage.damage import Row, as_records, read_sound
from storage.literature.record import Record
from storage.schema import literature, papers
from storage.store import Store

Status = Literal["accepted", "pending", "rejected"]
_BATCH = 1000


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Paper(_Strict):
    """`id` is a digest of the text, which is kept so that an edited record can be checked against it."""

    id: str
    name: str
    text: str


class Review(_Strict):
    model: str
    rating: Annotated[int, Field(ge=0, le=10)]
    confidence: Annotated[int, Field(ge=1, le=5)]
    comment: str


class Round(_Strict):
    """`problems` come from the check against the paper, or say which reply could not be used."""

    reviews: tuple[Review, ...]
    problems: tuple[str, ...]
    decision: Literal["accept", "revise", "reject"]


class StoredRecord(_Strict):
    record: Record
    status: Status = "accepted"
    paper_id: str | None = None
    rounds: tuple[Round, ...] = ()


def read_entries(store: Store) -> dict[str, StoredRecord]:
    with store.transaction() as connection:
        entries = read_sound(connection, literature.select(), _as_entries)
    return {entry.record.id: entry for entry in sorted(entries, key=lambda entry: entry.record.id)}


def _as_entries(connection: sa.Connection, rows: Sequence[Row]) -> list[StoredRecord]:
    return [StoredRecord(**{name: row._mapping[name] for name in StoredRecord.model_fields}) for row in rows]


def save_entries(store: Store, entries: Iterable[StoredRecord], *, removing: Collection[str] = ()) -> None:
    """All or none. They replace those with the same ids."""
    rows = [entry.model_dump(mode="json") | {"id": entry.record.id} for entry in entries]
    gone = [*removing, *(row["id"] for row in rows)]
    with store.transaction(writes=True) as connection:
        for at in range(0, len(gone), _BATCH):
            connection.execute(literature.delete().where(literature.c.id.in_(gone[at : at + _BATCH])))
        if rows:
            connection.execute(literature.insert(), rows)


def add_entry(store: Store, entry: StoredRecord) -> None:
    """One with its id stays as it is."""
    _add(store, literature, entry.model_dump(mode="json") | {"id": entry.record.id})


def add_paper(store: Store, paper: Paper) -> None:
    _add(store, papers, paper.model_dump())


def read_papers(store: Store, only: str | None = None) -> list[Paper]:
    query = papers.select().where(papers.c.id == only if only else sa.true()).order_by(papers.c.id)
    with store.transaction() as connection:
        return read_sound(connection, query, as_records(Paper))


def _add(store: Store, table: sa.Table, row: dict[str, object]) -> None:
    with store.transaction(writes=True) as connection:
        if not connection.scalar(sa.select(table.c.id).where(table.c.id == row["id"])):
            connection.execute(table.insert(), row)
