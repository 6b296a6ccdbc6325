"""Reads a whole store to find what is damaged in it."""

from storage.address import is_sqlite
from storage.codec import check_intact
from storage.damage import collecting_damage, warn_of_damage
from storage.errors import RecordError
from storage.fleet.alerts import all_alerts
from storage.fleet.heartbeats import probe_states
from storage.literature.entries import read_entries, read_papers
from storage.query.scan import whole_sessions
from storage.query.selection import EVERYTHING
from storage.store import Store


def find_damage(store: Store) -> list[str]:
    """Returns a sentence for each damaged row. These are the rows that a full export would leave out."""
    with collecting_damage() as damage:
        for session in whole_sessions(store, EVERYTHING):
            intact_recording(store, session.id)
        for read in (probe_states, all_alerts, read_entries, read_papers):
            read(store)
    return [each.finding for each in damage]


def file_faults(store: Store) -> list[str]:
    """Returns what SQLite finds wrong with the structure of its file."""
    if not is_sqlite(store.url):
        return []
    with store.transaction() as connection:
        return [
            line for line in connection.exec_driver_sql("PRAGMA quick_check(5)").scalars() if line != "ok"
        ]


def intact_recording(store: Store, session_id: str) -> bytes | None:
    """Returns the session's packed recording, or None if it has none or a damaged one, of which it warns."""
    data = store.packed_recording(session_id)
    try:
        if data is not None:
            check_intact(data)
    except RecordError as error:
        warn_of_damage(f"the recording of session {session_id}", str(error))
        return None
    return data
