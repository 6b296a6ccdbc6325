"""Defines what makes a session good: it started quickly, never stalled or failed, and scored well."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import sqlalchemy as sa

from storage.errors import InputError
from storage.schema import sessions

Score = Literal["extended_mos", "mos"]
_MAX_STARTUP_S = 3600


@dataclass(frozen=True, kw_only=True)
class GoodThresholds:
    """The limits that a good session keeps. Raises InputError if one is impossible.

    A session is judged on what was measured of it. One without a score, as with some encrypted media, is
    good if it started in time and never stalled: otherwise only its bad sessions would ever be counted.

    Attributes:
        startup_s: The longest start-up delay.
        mos: The lowest score.
        score: Which score that is. By default it is `mos`, which the sessions of every release have. With
            `extended_mos`, a session that lacks it is judged by its `mos`.
    """

    startup_s: float = 4.0
    mos: float = 3.5
    score: Score = "mos"

    def __post_init__(self) -> None:
        if not 0 < self.startup_s <= _MAX_STARTUP_S:
            raise InputError(
                f"a good session's start-up is over 0 and at most {_MAX_STARTUP_S} s, not {self.startup_s:g}"
            )
        if not 1 <= self.mos <= 5:
            raise InputError(f"a good session's MOS lies between 1 and 5, not at {self.mos:g}")
        if self.score not in get_args(Score):
            raise InputError(f"a good session's score is extended_mos or mos, not {self.score!r}")

    def score_column(self) -> sa.ColumnElement[Any]:
        """Returns the score by which a session is judged, in SQL."""
        if self.score == "mos":
            return sessions.c.mos
        return sa.func.coalesce(sessions.c.extended_mos, sessions.c.mos)

    def condition(self) -> sa.ColumnElement[bool]:
        """Returns an SQL test, never null, of whether a session is good."""
        return sa.and_(
            sessions.c.status == "ok",
            sa.func.coalesce(sessions.c.stall_count, 0) == 0,
            sa.func.coalesce(sessions.c.startup_delay_s, 0) <= self.startup_s,
            sa.func.coalesce(self.score_column(), 5) >= self.mos,
        )


DEFAULT_THRESHOLDS = GoodThresholds()
