"""Many series of unequal length in one array, so that a batch takes one NumPy call per equation."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]


class Layout:
    """Where each series lies when they are laid end to end. None may be empty.

    Nothing is padded, so one long session does not make its neighbours costly, and no sum runs
    across a border, so a session's result does not depend on its neighbours.
    """

    def __init__(self, lengths: Ints) -> None:
        self.lengths = lengths
        self.starts: Ints = np.cumsum(lengths) - lengths
        # For every value: the series that it belongs to, and its position in that series.
        self.owner: Ints = np.repeat(np.arange(len(lengths)), lengths)
        self.index: Ints = np.arange(len(self.owner)) - self.starts[self.owner]

    @classmethod
    def join(cls, series: Sequence[Floats]) -> tuple[Self, Floats]:
        return cls(np.array([len(one) for one in series])), np.concatenate(series)

    def split(self, values: Floats) -> list[Floats]:
        """A view of each series."""
        ends = self.starts + self.lengths
        return [values[start:end] for start, end in zip(self.starts.tolist(), ends.tolist(), strict=True)]

    def sum(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def spread(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self.starts) - np.minimum.reduceat(values, self.starts)

    def percentiles(self, values: Floats, percents: Sequence[float]) -> list[Floats]:
        """For each percent, every series' percentile by linear interpolation."""
        ordered = values.copy()
        for one in self.split(ordered):
            one.sort()
        results = []
        for percent in percents:
            rank = (self.lengths - 1) * (percent / 100)
            below = ordered[self.starts + np.floor(rank).astype(np.intp)]
            above = ordered[self.starts + np.ceil(rank).astype(np.intp)]
            results.append(below + (above - below) * (rank % 1))
        return results

    def part_means(self, values: Floats, parts: int) -> list[Floats]:
        """The mean of each of `parts` equal parts. A value on a border is shared by its fractions."""
        # In units of 1/parts of a sample, every border is a whole number.
        width, left = self.lengths[self.owner], self.index * parts
        means = []
        for part in range(parts):
            overlap = np.minimum(left + parts, (part + 1) * width) - np.maximum(left, part * width)
            means.append(self.sum(values * np.maximum(overlap, 0)) / self.lengths)
        return means
