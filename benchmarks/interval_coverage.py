"""How often `summary`'s intervals hold the truth, in simulation: python -m benchmarks.interval_coverage

The baseline is the textbook interval, which takes sessions as independent and their mean as normal.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from storage.query.intervals import Estimate, Sums, count_per_session, percentage, ratio

Floats = NDArray[Any]
Draw = Callable[[np.random.Generator, NDArray[np.bool_]], tuple[Floats, Floats]]
_BAD_SHARE = 0.1
_BLOCKS = 30


def _mean_of(values: Floats) -> tuple[Floats, Floats]:
    return values, np.ones(len(values))


# Each figure's estimator, and its x and y for sessions in good and in bad times.
FIGURES: dict[str, tuple[Callable[[Sequence[Sums]], Estimate], Draw, float]] = {
    "MOS": (ratio, lambda rng, bad: _mean_of(rng.normal(np.where(bad, 2.5, 4.2), 0.25)), 1),
    "failed": (
        percentage,
        lambda rng, bad: _mean_of(1.0 * (rng.random(len(bad)) < np.where(bad, 0.3, 0.01))),
        100,
    ),
    "start-up": (ratio, lambda rng, bad: _mean_of(rng.lognormal(np.where(bad, 1.0, 0), 0.5)), 1),
    "stalls": (count_per_session, lambda rng, bad: _mean_of(1.0 * rng.poisson(np.where(bad, 2, 0.05))), 1),
    "stalled": (
        percentage,
        lambda rng, bad: (rng.gamma(rng.poisson(np.where(bad, 2, 0.05)), 3), rng.uniform(60, 65, len(bad))),
        100,
    ),
}


def bad_times(rng: np.random.Generator, count: int, spell: int) -> NDArray[np.bool_]:
    """A tenth of the time is bad, in stretches of `spell` sessions."""
    stretches = np.repeat(rng.random(count // spell + 2) < _BAD_SHARE, spell)
    return stretches[rng.integers(spell) :][:count]


def coverage(name: str, count: int, spell: int, trials: int) -> tuple[float, float]:
    """Ours and the textbook's."""
    estimator, draw, scale = FIGURES[name]
    rng = np.random.default_rng(0)
    many = draw(rng, np.arange(1_000_000) < 1_000_000 * _BAD_SHARE)
    truth = many[0].sum() / many[1].sum()
    ours = textbook = 0
    for _ in range(trials):
        x, y = draw(rng, bad_times(rng, count, spell))
        parts = zip(np.array_split(x, _BLOCKS), np.array_split(y, _BLOCKS), strict=True)
        found = estimator(
            [Sums(len(a), a.sum(), b.sum(), *map(float, (a @ a, a @ b, b @ b))) for a, b in parts]
        )
        ours += found.low is not None and found.high is not None and found.low <= truth * scale <= found.high
        value = x.sum() / y.sum()
        textbook += abs(value - truth) <= 1.96 * (x - value * y).std(ddof=1) * count**0.5 / y.sum()
    return ours / trials, textbook / trials


if __name__ == "__main__":
    print(f"| sessions | {' | '.join(FIGURES)} |\n|{'---|' * (len(FIGURES) + 1)}")
    for count, spell in ((20, 1), (144, 1), (4320, 1), (144, 12), (1008, 12), (4320, 12)):
        cells = ("{:.0%} ({:.0%})".format(*coverage(name, count, spell, 2000)) for name in FIGURES)
        kind = "independent" if spell == 1 else f"bad spells of {spell}"
        print(f"| {count:,}, {kind} | {' | '.join(cells)} |")
