"""The records that a user has: the starter set, and the store's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from modeling.literature.curve import with_computed_points
from storage.errors import InputError, NoStoreError
from storage.literature.entries import StoredRecord, read_entries, save_entries
from storage.literature.files import read_records
from storage.literature.record import Record
from storage.store import Store

STARTER = Path(__file__).with_name("starter.json")


@dataclass
class Added:
    """`differing` are the ids of those that were left out, because another record has that id."""

    added: int = 0
    replaced: int = 0
    already_there: int = 0
    differing: list[str] = field(default_factory=list)


@cache
def starter() -> dict[str, StoredRecord]:
    return {
        record.id: StoredRecord(record=with_computed_points(record)) for record in read_records(STARTER)[0]
    }


def all_entries(address: str) -> dict[str, StoredRecord]:
    """The store need not exist. Its record stands in for one of the starter set with the same id."""
    try:
        with Store(address) as store:
            return starter() | read_entries(store)
    except NoStoreError:
        return dict(starter())


def accepted(address: str) -> list[Record]:
    return [entry.record for entry in all_entries(address).values() if entry.status == "accepted"]


def find(entries: dict[str, StoredRecord], typed: str) -> StoredRecord:
    """By its id, or a start that fits only one."""
    start = typed.strip().lower()
    found = (
        [typed] if typed in entries else [id_ for id_ in entries if start and id_.lower().startswith(start)]
    )
    if len(found) != 1:
        problem = "more than one record's id starts" if found else "no record's id starts"
        raise InputError(f"{problem} with {typed!r}; `qoelab literature search` and `queue` list them")
    return entries[found[0]]


def add(address: str, records: Sequence[Record], *, replace: bool) -> Added:
    """An extracted record is never replaced, which would pass by the check against its paper."""
    result, new = Added(), []
    with Store(address, create=True) as store:
        known = starter() | read_entries(store)
        for record in records:
            old = known.get(record.id)
            if old and old.record == record:
                result.already_there += 1
            elif old and (old.paper_id or not replace):
                result.differing.append(record.id)
            else:
                new.append(StoredRecord(record=record))
                result.added += not old
                result.replaced += bool(old)
        save_entries(store, new)
    return result


def add_built(address: str, records: Sequence[Record], *, replace: bool) -> None:
    """Two builds from one set must not stand side by side: a session would be in training and in test."""
    with Store(address, create=True) as store:
        new, stored = {record.id: record for record in records}, read_entries(store)
        old = {
            id_: entry.record
            for id_, entry in stored.items()
            if id_ in new or (entry.record.labelling, entry.record.source) == ("measured", records[0].source)
        }
        if old and old != new and not replace:
            raise InputError(
                f"{store.name} has {len(old):,} other records of these measurements; --replace replaces them"
            )
        if old != new:
            save_entries(store, (StoredRecord(record=record) for record in records), removing=old)
