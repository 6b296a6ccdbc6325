"""How a campaign's sessions spread."""

from collections.abc import Sequence
from math import floor
from statistics import median
from typing import Any

from storage.session import Session


def tally(valid: Sequence[Session], planned: int) -> dict[str, Any]:
    """A class is the rounded MOS."""
    scores = sorted(session.mos for session in valid if session.mos is not None)
    return {
        "planned": planned,
        "valid": len(valid),
        "failed": sum(session.status == "failed" for session in valid),
        "mos": {"least": scores[0], "median": median(scores), "greatest": scores[-1]} if scores else None,
        "classes": {str(number): sum(floor(mos + 0.5) == number for mos in scores) for number in range(1, 6)},
    }
