"""Holds many series of unequal length in one array, so that a batch takes one NumPy call per equation."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]


class RaggedLayout:
    """Says where each series lies when they are laid end to end in a flat array. No series may be empty.

    The methods take such an array of `values`, and most return one number for each series.
    Nothing is padded, so one long session does not make its neighbours costly. No sum runs
    across a border, so a session's result does not depend on its neighbours.

    Attributes:
        lengths: The length of each series.
        starts: Where each series starts in the flat array.
        owner: For each value, the series that it belongs to.
        index: For each value, its position in that series.
    """

    def __init__(self, lengths: Integers) -> None:
        self.lengths = lengths
        self.starts: Integers = np.cumsum(lengths) - lengths
        self.owner: Integers = np.repeat(np.arange(len(lengths)), lengths)
        self.index: Integers = np.arange(len(self.owner)) - self.starts[self.owner]

    @classmethod
    def join(cls, series: Sequence[Floats]) -> tuple[Self, Floats]:
        """Lays series end to end, and returns their layout and the flat array."""
        return cls(np.array([len(values) for values in series])), np.concatenate(series)

    def split(self, values: Floats) -> list[Floats]:
        """Returns a view of each series."""
        ends = self.starts + self.lengths
        return [values[start:end] for start, end in zip(self.starts.tolist(), ends.tolist(), strict=True)]

    def sum(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def spread(self, values: Floats) -> Floats:
        """Returns each series' maximum less its minimum."""
        return np.maximum.reduceat(values, self.starts) - np.minimum.reduceat(values, self.starts)

    def percentiles(self, values: Floats, percents: Sequence[float]) -> list[Floats]:
        """Returns, for each percent, every series' percentile by linear interpolation."""
        ordered = values.copy()
        for series in self.split(ordered):
            series.sort()
        results = []
        for percent in percents:
            rank = (self.lengths - 1) * (percent / 100)
            below = ordered[self.starts + np.floor(rank).astype(np.intp)]
            above = ordered[self.starts + np.ceil(rank).astype(np.intp)]
            results.append(below + (above - below) * (rank % 1))
        return results

    def part_means(self, values: Floats, parts: int) -> list[Floats]:
        """Cuts each series into equal parts, and returns, for each part, every series' mean of it.

        A value on a border counts in both parts, by the fraction of it that lies in each.
        """
        # In units of 1/parts of a sample, every border is a whole number.
        part_width, value_start = self.lengths[self.owner], self.index * parts
        means = []
        for part in range(parts):
            part_start = part * part_width
            overlap_end = np.minimum(value_start + parts, part_start + part_width)
            overlap = overlap_end - np.maximum(value_start, part_start)
            means.append(self.sum(values * np.maximum(overlap, 0)) / self.lengths)
        return means
