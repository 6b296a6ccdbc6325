"""What a person decides about a record."""

from collections.abc import Sequence

from modeling.literature.collection import all_entries, find
from modeling.literature.curve import with_computed_points
from modeling.literature.extraction.grounding import Source
from storage.errors import InputError
from storage.literature.entries import StoredRecord, read_papers, save_entries
from storage.literature.record import Record
from storage.store import Store

_EQUATION = ("data_type", "relationship", "symbols", "ranges", "qos_parameter", "qoe_parameter")


def problems(address: str, entry: StoredRecord) -> list[str]:
    """Only an extracted record has a paper to be checked against."""
    if entry.paper_id is None:
        return []
    with Store(address) as store:
        return Source(read_papers(store, entry.paper_id)[0].text).problems(entry.record)


def accept(address: str, ids: Sequence[str]) -> list[StoredRecord]:
    """All or none. Not even a person accepts what fails the check."""
    known, entries = all_entries(address), []
    for entry in (find(known, id_) for id_ in ids):
        if found := problems(address, entry):
            raise InputError(f"{entry.record.id} cannot be accepted: {'; '.join(found)}. `edit` changes it")
        checked = entry.record.model_copy(update={"labelling": "person-checked"} if entry.paper_id else {})
        entries.append(entry.model_copy(update={"status": "accepted", "record": checked}))
    return _saved(address, entries)


def reject(address: str, ids: Sequence[str]) -> list[StoredRecord]:
    known = all_entries(address)
    return _saved(address, [find(known, id_).model_copy(update={"status": "rejected"}) for id_ in ids])


def edit(address: str, entry: StoredRecord, record: Record) -> StoredRecord:
    """An extracted record then waits to be accepted. Computed points follow the new equation."""
    if any(getattr(record, name) != getattr(entry.record, name) for name in _EQUATION):
        others = tuple(point for point in record.history_log if point.origin != "computed")
        fresh = with_computed_points(record.model_copy(update={"history_log": others}))
        # Imported points that cannot be computed again are kept, but no longer vouched for.
        stale = tuple(
            p if p in others else p.model_copy(update={"origin": "unknown"}) for p in record.history_log
        )
        is_lost = not entry.paper_id and fresh.history_log == others
        record = record.model_copy(update={"history_log": stale}) if is_lost else fresh
    record = record.model_copy(update={"labelling": "model-labelled"} if entry.paper_id else {})
    status = "pending" if entry.paper_id else entry.status
    return _saved(address, [entry.model_copy(update={"record": record, "status": status})])[0]


def _saved(address: str, entries: list[StoredRecord]) -> list[StoredRecord]:
    entries = list({entry.record.id: entry for entry in entries}.values())
    with Store(address, create=True) as store:
        save_entries(store, entries)
    return entries
