"""Estimates a ratio over sessions, with its 95% confidence interval.

Each session gives a pair (x, y), and the estimate is R = Σx / Σy. For the share of time spent stalled, x is a
session's stall time and y its watched time. A mean is the case y = 1.

Sessions that are close in time share their outages, so they say less than independent ones would. The sums
therefore come split into blocks of time. The variance is taken both between sessions and between blocks (the
method of batch means), and the wider interval is used.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, sqrt
from typing import NamedTuple

# The 97.5% quantile of Student's t for 1, 2, 3, ... degrees of freedom. The last also serves for more.
_T_QUANTILES = (
    12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131,
    2.120, 2.110, 2.101, 2.093, 2.086, 2.080, 2.074, 2.069, 2.064, 2.060, 2.056, 2.052, 2.048, 2.045,
)  # fmt: skip
# The same quantile of the normal distribution.
Z = 1.96
# With fewer blocks, the variance between them is too uncertain to be of use.
MIN_BLOCKS = 4
# A sum of squared residuals below this share of Σx² is only rounding error.
_ROUNDING_SHARE = 1e-12


class Sums(NamedTuple):
    """The number of sessions `n`, and over them Σx, Σy, Σx², Σxy and Σy². The intervals need nothing more."""

    n: int = 0
    x: float = 0.0
    y: float = 0.0
    xx: float = 0.0
    xy: float = 0.0
    yy: float = 0.0


@dataclass(frozen=True)
class Estimate:
    """A value, the ends of its 95% confidence interval, and the number of sessions behind it.

    `value` is None without sessions, and the interval is None where there are too few.
    """

    value: float | None
    low: float | None
    high: float | None
    sessions: int


def add_sums(parts: Sequence[Sums]) -> Sums:
    """Returns the sums over all the sessions of these parts."""
    return Sums(*map(sum, zip(*parts, strict=True)))


def ratio(blocks: Sequence[Sums], lowest: float = 0.0, highest: float = inf) -> Estimate:
    """Estimates Σx / Σy with Student's interval, cut to the range that the value can have."""
    total = add_sums(blocks)
    if not total.y:
        return Estimate(None, None, None, total.n)
    value = total.x / total.y
    if total.n < 2:
        return Estimate(value, None, None, total.n)
    margin = _margin(blocks, total)
    return Estimate(value, max(value - margin, lowest), min(value + margin, highest), total.n)


def percentage(blocks: Sequence[Sums]) -> Estimate:
    """Estimates 100 Σx / Σy with Wilson's score interval, whose upper end is above 0 even if Σx is 0.

    For a share p among n independent sessions, and with k = z² / n, the interval is

        (p + k/2 ± √(k p (1 - p) + k²/4)) / (1 + k)

    Here n is the effective number of sessions: that for which z √(p (1 - p) / n) equals the observed margin.
    Where no margin can be observed, n is the true number.
    """
    total = add_sums(blocks)
    if not total.y:
        return Estimate(None, None, None, total.n)
    share = min(total.x / total.y, 1)
    margin = _margin(blocks, total)
    k = Z**2 / total.n
    if margin and 0 < share < 1:
        k = margin**2 / (share * (1 - share))
    centre = share + k / 2
    half_width = sqrt(k * share * (1 - share) + k**2 / 4)
    low = max((centre - half_width) / (1 + k), 0)
    high = min((centre + half_width) / (1 + k), 1)
    return Estimate(100 * share, 100 * low, 100 * high, total.n)


def count_per_session(blocks: Sequence[Sums]) -> Estimate:
    """Estimates the mean of a count with Poisson's score interval, widened where the counts come in bursts.

    For a mean m among n independent sessions, and with k = z² / n, the interval is

        m + k/2 ± √(k m + k²/4)

    If the observed margin is wider than Poisson's own √(k m), k is raised until the two are equal.
    """
    total = add_sums(blocks)
    if not total.n:
        return Estimate(None, None, None, 0)
    mean = total.x / total.n
    k = Z**2 / total.n
    if mean:
        k = max(k, _margin(blocks, total) ** 2 / mean)
    centre = mean + k / 2
    half_width = sqrt(k * mean + k**2 / 4)
    return Estimate(mean, max(centre - half_width, 0), centre + half_width, total.n)


def t_quantile(degrees_of_freedom: int) -> float:
    """Returns the 97.5% quantile of Student's t."""
    return _T_QUANTILES[min(degrees_of_freedom, len(_T_QUANTILES)) - 1]


def _margin(blocks: Sequence[Sums], total: Sums) -> float:
    """Returns the half-width of R's interval: the wider of that between sessions and that between blocks."""
    value = total.x / total.y
    session_squares = total.xx - 2 * value * total.xy + value**2 * total.yy  # This is Σ(x - Ry)², expanded.
    margin = _student_margin(total.n, session_squares, total)
    used_blocks = [block for block in blocks if block.n]
    if len(used_blocks) >= MIN_BLOCKS:
        block_squares = sum((block.x - value * block.y) ** 2 for block in used_blocks)
        margin = max(margin, _student_margin(len(used_blocks), block_squares, total))
    return margin


def _student_margin(count: int, squares: float, total: Sums) -> float:
    """Returns t times the ratio's standard error, √(count / (count - 1) * squares) / Σy.

    `squares` is the sum of the squared residuals (x - Ry)² over `count` sessions or blocks.
    """
    if count < 2 or squares <= _ROUNDING_SHARE * total.xx:
        return 0.0
    return t_quantile(count - 1) * sqrt(count / (count - 1) * squares) / total.y
