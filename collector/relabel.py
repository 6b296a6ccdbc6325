"""Brings stored sessions up to today's rules: cleans their recordings, and derives and scores them again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from collector.daemon.archive import derive
from collector.derive.cleaning import clean_recording, clean_session, clean_target
from scoring.label import has_exact_score, rescore
from scoring.p1203 import Model
from storage.codec import unpack
from storage.errors import RecordError
from storage.fleet.alerts import all_alerts, reword
from storage.redaction.marked import Secrets
from storage.schema import DETAILS
from storage.session import Session
from storage.store import Store


@dataclass(frozen=True)
class Relabelled:
    """What became of one session.

    Attributes:
        before: None if its row was damaged.
        after: None if it could not be derived again, and then `error` says why.
        cleaned: Something was removed from its recording or its texts.
        kept_exact: It was only cleaned, because the stand-in would have replaced its exact score.
    """

    id: str
    before: Session | None
    after: Session | None
    error: str | None = None
    cleaned: bool = False
    kept_exact: bool = False


def relabel(
    store: Store,
    session_ids: Sequence[str],
    model: Model,
    *,
    secrets: Sequence[str] = (),
    replace_exact: bool = False,
) -> Iterator[Relabelled]:
    """Relabels the sessions one by one, each in a transaction of its own.

    A session without its recording cannot be derived, but its segments and stalls are scored again.
    A damaged row is rebuilt from its recording.
    """
    for session_id in session_ids:
        yield _relabel_one(store, session_id, model, secrets, replace_exact=replace_exact)


def clean_alerts(store: Store, secrets: Sequence[str] = ()) -> int:
    """Cleans the alerts, which quote their sessions, and returns how many changed."""
    cleaner, changed = Secrets(secrets), 0
    for alert in all_alerts(store):
        cleaned = replace(
            alert,
            target=clean_target(alert.target, cleaner),
            evidence=cleaner.clean_page_text(alert.evidence),
        )
        if cleaned != alert:
            reword(store, cleaned)
            changed += 1
    return changed


def _relabel_one(
    store: Store, session_id: str, model: Model, secrets: Sequence[str], *, replace_exact: bool
) -> Relabelled:
    before = after = recording = error = None
    try:
        before = store.session(session_id)
    except RecordError as damage:
        error = str(damage)
    tidy = before and clean_session(before, secrets)
    is_cleaned = tidy != before
    keeps_exact = bool(before and has_exact_score(before) and model.is_standin and not replace_exact)
    try:
        if (data := store.packed_recording(session_id)) is None:
            after = tidy if keeps_exact else tidy and rescore(tidy, model)
        else:
            stored = unpack(data)
            if (cleaned := clean_recording(stored, secrets)) != stored:
                recording, is_cleaned = cleaned, True
            after = tidy if keeps_exact else derive(cleaned, model)
    except RecordError as fault:
        error = str(fault)
    if before and after and _lost_its_details(before):
        after = replace(after, seconds=(), pings=(), rates=(), forecasts=())
    # Even a session that cannot be derived must lose its secrets.
    if (session := after or tidy) and (session != before or recording):
        store.save(session, recording, replace_recording=True)
    return Relabelled(session_id, before, after, None if after else error, is_cleaned, keeps_exact)


def _lost_its_details(session: Session) -> bool:
    """Returns whether retention has dropped them, in which case they should not come back."""
    return session.mos is not None and not any(getattr(session, name) for name in DETAILS)
