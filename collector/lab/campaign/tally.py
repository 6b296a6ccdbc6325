"""Counts a campaign's sessions, and shows how their scores spread."""

from collections import Counter
from collections.abc import Sequence
from math import floor
from statistics import median
from typing import TypedDict

from storage.session import Session


class MosRange(TypedDict):
    """The lowest, the median and the highest MOS of a campaign."""

    least: float
    median: float
    greatest: float


class CampaignTally(TypedDict):
    """How far a campaign has come, as `qoelab lab run --json` prints it.

    Attributes:
        planned: The number of trials.
        valid: How many of them have a valid session.
        failed: In how many of the valid sessions the playback failed.
        mos: None if no session has a score.
        classes: The number of sessions with each rounded MOS, from "1" to "5".
    """

    planned: int
    valid: int
    failed: int
    mos: MosRange | None
    classes: dict[str, int]


def tally(valid: Sequence[Session], planned: int) -> CampaignTally:
    """Summarizes the valid sessions of a campaign that has `planned` trials."""
    scores = [session.mos for session in valid if session.mos is not None]
    mos_range = MosRange(least=min(scores), median=median(scores), greatest=max(scores)) if scores else None
    class_counts = Counter(floor(mos + 0.5) for mos in scores)  # round() would take 2.5 down to 2
    return CampaignTally(
        planned=planned,
        valid=len(valid),
        failed=sum(session.status == "failed" for session in valid),
        mos=mos_range,
        classes={str(mos_class): class_counts[mos_class] for mos_class in range(1, 6)},
    )
