"""Gives a session its causes: one for each stall, a slow start and a poor picture, and one for the whole."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, timedelta
from statistics import fmean
from typing import NamedTuple

from scoring.causes.cause import Cause
from scoring.causes.evidence import Evidence, evidence_from_rates
from scoring.causes.quality import (
    cause_of_quality,
    has_lasting_poor_picture,
    has_poor_score,
    poorest_segments,
)
from scoring.causes.waits import cause_of_failure, cause_of_stall, cause_of_start
from scoring.label import explain_session
from scoring.p1203 import Losses, Model
from storage.session import CauseKind, Session, Stall

_SLOW_START_S = 3.0
# A quicker start than this is never given as the reason for a poor score.
_NOTICED_START_S = 1.5
# The lists with which a session must have been read for `commonest_cause`.
EVIDENCE_LISTS = ("segments", "seconds", "pings", "rates")
# In P.1203, each stall costs about as much as stalling for this share of the played time does.
_STALL_AS_SHARE_OF_PLAYED = 0.1
_NO_HOST: tuple[CauseKind, ...] = ("probe", "player", "encoding", "unknown")


class _Symptom(NamedTuple):
    """Pairs something that went wrong with its cause. `opening` begins the sentence about it."""

    opening: str
    cause: Cause
    cost: float
    is_stall: bool = False


def diagnose(session: Session, evidence: Evidence, model: Model) -> Session:
    """Returns the session with its causes. `model` is the one that scored it, and weighs them."""
    stall_causes = [
        cause_of_stall(session, stall, freeze, evidence)
        for stall, freeze in zip(session.stalls, evidence.freezes, strict=True)
    ]
    stalls = tuple(
        replace(stall, cause=cause.kind, cause_evidence=cause.evidence, host=cause.host)
        for stall, cause in zip(session.stalls, stall_causes, strict=True)
    )
    session = replace(session, stalls=stalls)
    if session.status == "invalid":
        return with_probe_at_fault(session)
    if not is_poor(session):
        return session

    is_slow = _started_slowly(session)
    has_poor_picture = has_lasting_poor_picture(session)
    if has_poor_score(session) and not (stalls or is_slow or has_poor_picture):
        # Nothing was bad by itself, so the greater of the two small losses is explained.
        start_cost, _, picture_cost = _costs(session, explain_session(session, model))
        is_slow = start_cost > picture_cost and (session.startup_delay_s or 0) > _NOTICED_START_S
        has_poor_picture = not is_slow
    start = cause_of_start(session, evidence) if is_slow and evidence.start else None
    picture = None
    if has_poor_picture and session.segments:
        picture = cause_of_quality(session, evidence)
    if start:
        session = replace(session, startup_cause=start.kind, startup_cause_evidence=start.evidence)
    if picture:
        session = replace(session, quality_cause=picture.kind, quality_cause_evidence=picture.evidence)

    if session.status == "failed":
        cause = cause_of_failure(session, evidence)
        if cause.evidence == session.failure_reason:  # The reason says by itself what failed.
            return _with_cause(session, "", cause)
        opening = "The video did not start" if session.first_frame_s is None else "Playback failed"
        return _with_cause(session, opening, cause)
    if not (stall_causes or start or picture):
        return session
    worst = _costliest(_symptoms(session, stall_causes, start, picture, model))
    return _with_cause(session, worst.opening, worst.cause)


def with_probe_at_fault(session: Session) -> Session:
    """Returns an `invalid` session with its cause, which is always the probe."""
    return _with_cause(session, "The measurement is not valid", Cause("probe", session.failure_reason or ""))


def diagnose_without_recording(session: Session, model: Model) -> Session:
    """Returns the session with the causes that its rates and pings allow, unless it has causes already."""
    if session.cause:
        return session
    return diagnose(session, evidence_from_rates(session), model)


def is_poor(session: Session) -> bool:
    """Returns whether a session is one that gets a cause."""
    has_waited = bool(session.stall_count) or _started_slowly(session)
    return session.status != "ok" or has_waited or has_poor_score(session)


def stored_cause(session: Session) -> Cause | None:
    """Returns the session's cause, or None if it was good or was stored before causes were."""
    if session.cause is None:
        return None
    return Cause(session.cause, session.cause_evidence or "", session.cause_host)


def commonest_cause(sessions: Sequence[Session]) -> tuple[Cause, Session]:
    """Returns the commonest cause of sessions that set off an alert, and the first session that shows it.

    An alert's threshold may lie above a good score. A session without a cause therefore gets that of its
    picture, for which it must have been read with `EVIDENCE_LISTS`.
    The kind "unknown" wins only where no session has another.
    """
    causes = [stored_cause(session) or _cause_of_lesser_picture(session) for session in sessions]
    kinds = [cause.kind for cause in causes]
    votes = Counter(kind for kind in kinds if kind != "unknown")
    winner = votes.most_common(1)[0][0] if votes else "unknown"
    first = kinds.index(winner)
    return causes[first], sessions[first]


def _started_slowly(session: Session) -> bool:
    return (session.startup_delay_s or 0) > _SLOW_START_S


def _cause_of_lesser_picture(session: Session) -> Cause:
    if session.status != "ok" or session.stall_count or not session.segments:
        return Cause(
            "unknown", _sentence("Its cause is not on record", session.failure_reason or "it predates causes")
        )
    cause = cause_of_quality(session, evidence_from_rates(session))
    return replace(cause, evidence=_sentence(_picture_opening(session), cause.evidence))


def _with_cause(session: Session, opening: str, cause: Cause) -> Session:
    host = None if cause.kind in _NO_HOST else cause.host
    return replace(
        session, cause=cause.kind, cause_evidence=_sentence(opening, cause.evidence), cause_host=host
    )


def _sentence(opening: str, evidence: str) -> str:
    # A full stop would become a part of a URL at the end.
    ends_in_url = "://" in evidence.rpartition(" ")[2]
    text = f"{opening}: {evidence}" if opening else evidence[:1].upper() + evidence[1:]
    return text if ends_in_url else f"{text.removesuffix('.')}."


def _symptoms(
    session: Session, stall_causes: Sequence[Cause], start: Cause | None, picture: Cause | None, model: Model
) -> list[_Symptom]:
    # Finding the losses takes 64 scores, so it is done only where they can change the outcome.
    needs_losses = bool(start or picture) and len(stall_causes) + bool(start) + bool(picture) > 1
    start_cost, stalls_cost, picture_cost = _costs(
        session, explain_session(session, model) if needs_losses else None
    )
    weights = [
        stall.duration_s + _STALL_AS_SHARE_OF_PLAYED * (session.played_s or 0) for stall in session.stalls
    ]
    symptoms = [
        _Symptom(_stall_opening(session, stall), cause, stalls_cost * weight / sum(weights), is_stall=True)
        for stall, cause, weight in zip(session.stalls, stall_causes, weights, strict=True)
    ]
    if start:
        symptoms.append(
            _Symptom(f"The video took {session.startup_delay_s:.1f} s to start", start, start_cost)
        )
    if picture:
        symptoms.append(_Symptom(_picture_opening(session), picture, picture_cost))
    return symptoms


def _costs(session: Session, losses: Losses | None) -> tuple[float, float, float]:
    """Returns the MOS that the start, the stalls and the picture cost.

    Without the losses, stalls weigh by their length, the start by a third of its length, and the picture by
    how far it is from the best.
    """
    if losses:
        picture = losses.resolution + losses.compression + losses.frame_rate + losses.audio
        return losses.loading, losses.stalls, picture
    stalled_s = sum(1 + stall.duration_s for stall in session.stalls)
    return (session.startup_delay_s or 0) / 3, stalled_s, 5 - (session.coding_quality or 5)


def _costliest(symptoms: Sequence[_Symptom]) -> _Symptom:
    """Returns a symptom of the kind of cause whose symptoms cost the most together.

    That is its worst stall if it has one, since a stall has a time and a request to look up.
    """
    costs: dict[CauseKind, float] = defaultdict(float)
    for symptom in symptoms:
        costs[symptom.cause.kind] += symptom.cost
    return max(symptoms, key=lambda symptom: (costs[symptom.cause.kind], symptom.is_stall, symptom.cost))


def _stall_opening(session: Session, stall: Stall) -> str:
    began_at = (session.started_at + timedelta(seconds=stall.time_s)).astimezone(UTC)
    at_least = "at least " if stall.open_at_end else ""
    return f"At {began_at:%H:%M:%S} UTC playback stalled for {at_least}{stall.duration_s:.1f} s"


def _picture_opening(session: Session) -> str:
    poor = poorest_segments(session)
    low, high = min(segment.height for segment in poor), max(segment.height for segment in poor)
    size = f"{low}p" if low == high else f"{low}p to {high}p"
    opening = f"For {sum(segment.duration_s for segment in poor):.0f} s the picture was {size}"
    if any(segment.bitrate_kbps is None for segment in poor):
        return opening
    kbps = fmean([segment.bitrate_kbps or 0 for segment in poor], [segment.duration_s for segment in poor])
    return f"{opening} at {kbps:,.0f} kbit/s"
