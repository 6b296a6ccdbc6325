"""Gives one session in another tool's format, for `qoelab show` and `qoelab export`."""

from collections.abc import Mapping
from typing import Any

from scoring.label import p1203_input
from storage.errors import InputError
from storage.session import Session
from storage.store import Store


def session_document(store: Store, session: Session, file_format: str) -> Mapping[str, Any]:
    """Returns the session's HAR for the format "har", and its P.1203 input for "p1203"."""
    if file_format == "har":
        return store.recording(session.id).har
    if session.mos is None:
        raise InputError(f"this session has no P.1203 input: {session.unknown['mos']}")
    return p1203_input(session)
