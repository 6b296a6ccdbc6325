"""Says, in SQL, what one session adds to each metric of a summary: as a whole, or for one of its hosts."""

from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from storage.query.good import GoodThresholds
from storage.query.hosts import IS_OTHER_SHARE, IS_RESPONSIBLE_SHARE, RESPONSIBLE_HOST, shares
from storage.schema import sessions

Term = sa.ColumnElement[Any]

# The metrics that are the mean of the column of that name, and those that are a ratio of two sums.
MEANS = ("mos", "extended_mos", "startup_delay_s", "stall_count", "error_count", "live_latency_s")
RATIOS = ("stalled_pct", "video_bitrate_kbps")
SUMMED_COLUMNS = (*MEANS, "stall_duration_s", "watched_s", "played_s", "video_bitrate_kbps")

# A session's verdict. An `UNSCORED` one is good, but has no score.
BAD, UNSCORED, GOOD = 1, 2, 3

_STARTUP_S = sa.func.coalesce(sessions.c.startup_delay_s, 0)


@dataclass(frozen=True, kw_only=True)
class Terms:
    """The expressions to sum over the rows of `source`. A null leaves a row out of a metric.

    Attributes:
        verdict: `GOOD`, `UNSCORED` or `BAD`.
        means: The value for each of `MEANS`.
        ratios: The x and y for each of `RATIOS`.
    """

    source: sa.FromClause
    host: Term
    status: Term
    verdict: Term
    means: dict[str, Term]
    ratios: dict[str, tuple[Term, Term]]


def session_terms(thresholds: GoodThresholds) -> Terms:
    """Returns the terms by which each session counts once, and whole."""
    is_unscored = thresholds.score_column().is_(None)
    return Terms(
        source=sessions,
        host=RESPONSIBLE_HOST,
        status=sessions.c.status,
        verdict=sa.case((~thresholds.condition(), BAD), (is_unscored, UNSCORED), else_=GOOD),
        means={name: sessions.c[name] for name in MEANS},
        ratios=_ratios(
            sessions.c.stall_duration_s,
            sessions.c.watched_s + _STARTUP_S,
            sessions.c.video_bitrate_kbps,
            sessions.c.played_s,
        ),
    )


def host_terms(thresholds: GoodThresholds) -> list[Terms]:
    """Returns the terms for each session's responsible host, and those for its other hosts."""
    whole = session_terms(thresholds)
    return [_responsible_host_terms(whole), _other_host_terms(whole)]


def _responsible_host_terms(whole: Terms) -> Terms:
    """The host answers for the session, less the time, stalls and errors that belong to other hosts."""
    others = shares.alias("others")
    has_shares = sa.exists().where(others.c.session_id == sessions.c.id).correlate(sessions)

    def own(name: str) -> Term:
        without_share = sa.case((has_shares, 0), else_=sessions.c[name])
        return sa.func.coalesce(shares.c[name], without_share) + 0 * sessions.c[name]

    stalled_s, played_s = own("stall_duration_s"), own("played_s")
    return replace(
        whole,
        source=sessions.outerjoin(shares, IS_RESPONSIBLE_SHARE),
        means=whole.means | {name: own(name) for name in ("stall_count", "error_count")},
        ratios=_ratios(stalled_s, played_s + stalled_s + _STARTUP_S, sessions.c.video_bitrate_kbps, played_s),
    )


def _other_host_terms(whole: Terms) -> Terms:
    """The host has only its own stalls and errors in a session that another host spoilt."""
    is_unspoilt = sessions.c.cause_host.is_(None) & (sessions.c.status != "failed")

    def unless_spoilt(term: Term) -> Term:
        return sa.case((is_unspoilt, term))

    means = {name: unless_spoilt(term) for name, term in whole.means.items()}
    return Terms(
        source=sessions.join(shares, IS_OTHER_SHARE),
        host=shares.c.host,
        status=sa.case((sessions.c.status == "failed", "ok"), else_=sessions.c.status),
        verdict=unless_spoilt(whole.verdict),
        means=means | {name: shares.c[name] for name in ("stall_count", "error_count")},
        ratios=_ratios(
            shares.c.stall_duration_s,
            shares.c.played_s + shares.c.stall_duration_s,
            unless_spoilt(sessions.c.video_bitrate_kbps),
            shares.c.played_s,
        ),
    )


def _ratios(stalled_s: Term, watched_s: Term, kbps: Term, played_s: Term) -> dict[str, tuple[Term, Term]]:
    # Adding 0 times a term makes a sum null where that term is, so a row that lacks x or y enters neither.
    return {
        "stalled_pct": (stalled_s + 0 * watched_s, watched_s + 0 * stalled_s),
        "video_bitrate_kbps": (kbps * played_s, played_s + 0 * kbps),
    }
