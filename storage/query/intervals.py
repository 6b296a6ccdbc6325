"""95% intervals for ratios of sums, Σx / Σy, over sessions. A mean is the case y = 1.

Sessions that are close in time share their outages, so they say less than independent ones would. The
variance is therefore also taken between blocks of time (batch means), and the wider interval stands.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, sqrt
from typing import NamedTuple

# Student's t at 97.5%, from one degree of freedom on. The last serves for more.
_T = (
    12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131,
    2.120, 2.110, 2.101, 2.093, 2.086, 2.080, 2.074, 2.069, 2.064, 2.060, 2.056, 2.052, 2.048, 2.045,
)  # fmt: skip
_Z = 1.96
# With fewer, the variance between blocks is too unsure to be of use.
_LEAST_BLOCKS = 4


class Sums(NamedTuple):
    n: int = 0
    x: float = 0.0
    y: float = 0.0
    xx: float = 0.0
    xy: float = 0.0
    yy: float = 0.0


@dataclass(frozen=True)
class Estimate:
    """`value` is None without sessions, and the interval where there are too few."""

    value: float | None
    low: float | None
    high: float | None
    sessions: int


def added(parts: Sequence[Sums]) -> Sums:
    return Sums(*map(sum, zip(*parts, strict=True)))


def ratio(blocks: Sequence[Sums], least: float = 0.0, most: float = inf) -> Estimate:
    """Student's interval, cut to the range that the value can have."""
    total = added(blocks)
    if total.n < 2 or not total.y:
        return Estimate(total.x / total.y if total.y else None, None, None, total.n)
    value, margin = total.x / total.y, _margin(blocks, total)
    return Estimate(value, max(value - margin, least), min(value + margin, most), total.n)


def percentage(blocks: Sequence[Sums]) -> Estimate:
    """Wilson's interval on the effective number of sessions, so that "none so far" is not "never"."""
    total = added(blocks)
    if not total.y:
        return Estimate(None, None, None, total.n)
    share = min(total.x / total.y, 1)
    margin = _margin(blocks, total)
    k = margin**2 / (share * (1 - share)) if margin and 0 < share < 1 else _Z**2 / total.n
    centre, half = share + k / 2, sqrt(k * share * (1 - share) + k**2 / 4)
    low, high = max((centre - half) / (1 + k), 0), min((centre + half) / (1 + k), 1)
    return Estimate(100 * share, 100 * low, 100 * high, total.n)


def count_per_session(blocks: Sequence[Sums]) -> Estimate:
    """Poisson's score interval, widened where the counts come in bursts."""
    total = added(blocks)
    if not total.n:
        return Estimate(None, None, None, 0)
    mean = total.x / total.n
    k = max(_margin(blocks, total) ** 2 / mean if mean else 0, _Z**2 / total.n)
    half = sqrt(k * mean + k**2 / 4)
    return Estimate(mean, max(mean + k / 2 - half, 0), mean + k / 2 + half, total.n)


def _margin(blocks: Sequence[Sums], total: Sums) -> float:
    """t * √(k / (k - 1) * Σ(x - Ry)²) / Σy, over k sessions or over k blocks."""
    value = total.x / total.y
    filled = [block for block in blocks if block.n]
    spreads = [(total.n, total.xx - 2 * value * total.xy + value**2 * total.yy)]
    if len(filled) >= _LEAST_BLOCKS:
        spreads.append((len(filled), sum((block.x - value * block.y) ** 2 for block in filled)))
    margins = (
        _T[min(k - 1, len(_T)) - 1] * sqrt(k / (k - 1) * squares) / total.y
        for k, squares in spreads
        if k > 1 and squares > 1e-12 * total.xx  # less is rounding
    )
    return max(margins, default=0.0)
