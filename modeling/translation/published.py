"""Goes away: `forward` and `reverse` now add the literature themselves."""

from typing import Any


def with_literature(lab: Any, answer: Any, asked: Any) -> Any:
    return answer
