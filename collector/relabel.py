"""Updates stored sessions to the current rules: cleans their recordings, and derives and scores them again.

To "clean" is to remove secrets, and the details of requests that measuring does not need. A score is "exact"
if it came from the decision trees of ITU-T P.1203, and not from the "stand-in" model that approximates them.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from collector.daemon.ingest import derive, numeric_metrics
from collector.derive.cleaning import clean_recording, clean_session, clean_target
from scoring.causes.diagnosis import diagnose_without_recording
from scoring.label import has_exact_score, p1203_input, rescore, with_extended_score
from scoring.p1203 import Model
from scoring.p1203.model import TREES_PREFIX
from storage.codec import unpack
from storage.errors import RecordError, StoreAddressError
from storage.fleet.alerts import all_alerts, reword
from storage.recording import Recording
from storage.redaction.marked import Secrets
from storage.schema import DETAIL_LISTS, sessions
from storage.session import Session
from storage.store import Store


@dataclass(frozen=True)
class Relabelled:
    """The result of relabelling one session.

    Attributes:
        before: The session as it was stored, or None if its row was damaged.
        after: The new session, or None if it could not be derived. Then `error` says why.
        cleaned: Whether cleaning changed the session or its recording.
        kept_exact: Whether it kept an exact score, which the stand-in would have replaced.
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

    A session without its recording cannot be derived, but its segments and stalls are scored again, and
    it gets the causes that its rates and pings allow.
    A damaged row is rebuilt from its recording.
    """
    may_replace_exact = replace_exact or not model.is_standin
    for session_id in session_ids:
        # Retention or `delete` may have removed the session since the ids were listed.
        with contextlib.suppress(StoreAddressError):
            yield _relabel_one(store, session_id, model, secrets, may_replace_exact=may_replace_exact)


def clean_alerts(store: Store, secrets: Sequence[str] = ()) -> int:
    """Removes secrets from the alerts, which quote text from sessions. Returns how many alerts changed."""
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
    store: Store, session_id: str, model: Model, secrets: Sequence[str], *, may_replace_exact: bool
) -> Relabelled:
    try:
        before = store.session(session_id)
    except RecordError as damage:
        return _rebuild(store, session_id, model, secrets, damage, may_replace_exact=may_replace_exact)
    cleaned_session = clean_session(before, secrets)
    keeps_exact = has_exact_score(before) and not may_replace_exact
    after, recording, is_recording_cleaned, error = None, None, False, None
    try:
        recording, is_recording_cleaned = _cleaned_recording(store, session_id, secrets)
        if recording is None:
            after = with_extended_score(cleaned_session) if keeps_exact else rescore(cleaned_session, model)
        elif keeps_exact:
            after = _with_exact_score(derive(recording, model), cleaned_session)
        else:
            after = derive(recording, model)
        after = _with_reasons(diagnose_without_recording(after, model))
    except RecordError as fault:
        error = str(fault)
    if after and _details_were_deleted(before):
        no_details: dict[str, Any] = dict.fromkeys(DETAIL_LISTS, ())
        after = replace(after, **no_details)
    # Even a session that cannot be derived must lose its secrets.
    session = after or cleaned_session
    if is_recording_cleaned:
        store.save(session, recording, replace_recording=True)
    elif session != before:
        store.save(session)
    is_cleaned = is_recording_cleaned or cleaned_session != before
    return Relabelled(session_id, before, after, error, is_cleaned, keeps_exact)


def _with_exact_score(derived: Session, stored: Session) -> Session:
    """Returns the derived session with the stored score, if that was computed from the same playback.

    Otherwise the score would not belong to it, and the stored session is returned.
    """
    if derived.mos is None or not stored.segments or p1203_input(derived) != p1203_input(stored):
        return with_extended_score(stored)
    return replace(derived, mos=stored.mos, mos_model=stored.mos_model)


def _with_reasons(session: Session) -> Session:
    """Gives a reason to each null metric that lacks one, because it is newer than the session."""
    reasons = {
        name: "an earlier release stored the session without it, and it could not be derived again"
        for name in numeric_metrics()
        if getattr(session, name) is None
    }
    return replace(session, unknown=reasons | session.unknown)


def _rebuild(
    store: Store,
    session_id: str,
    model: Model,
    secrets: Sequence[str],
    damage: RecordError,
    *,
    may_replace_exact: bool,
) -> Relabelled:
    """Replaces a damaged row with a session that is derived again from its recording."""
    is_exact = sessions.c.mos_model.startswith(TREES_PREFIX)
    with store.transaction() as connection:
        was_exact = connection.scalar(sa.select(is_exact).where(sessions.c.id == session_id))
    if was_exact and not may_replace_exact:
        cause = f"{damage}. Its score is exact, so rebuilding it takes P.1203's trees or --replace-exact"
        return Relabelled(session_id, None, None, cause)
    try:
        recording, is_cleaned = _cleaned_recording(store, session_id, secrets)
        if recording is None:
            raise damage
        session = derive(recording, model)
    except RecordError as fault:
        return Relabelled(session_id, None, None, str(fault))
    store.save(session, recording, replace_recording=True)
    return Relabelled(session_id, None, session, cleaned=is_cleaned)


def _cleaned_recording(
    store: Store, session_id: str, secrets: Sequence[str]
) -> tuple[Recording | None, bool]:
    """Returns the session's cleaned recording (None if it has none), and whether cleaning changed it."""
    packed = store.packed_recording(session_id)
    if packed is None:
        return None, False
    stored = unpack(packed)
    cleaned = clean_recording(stored, secrets)
    return cleaned, cleaned != stored


def _details_were_deleted(session: Session) -> bool:
    """Returns whether retention has deleted the per-second and ping lists. Relabelling won't restore them."""
    return session.mos is not None and not any(getattr(session, name) for name in DETAIL_LISTS)
