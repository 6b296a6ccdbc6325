"""Holds the quantisers of a run of video samples, and averages them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Reading(IntEnum):
    """Says what came of reading a sample. An `ABSENT` one did not arrive, or shows no picture."""

    ABSENT = 0
    INTRA = 1
    INTER = 2
    FAILED = 3


@dataclass(frozen=True)
class Quantisers:
    """Holds each sample's `Reading`, and its quantiser where that is `INTER`, in decoding order."""

    readings: NDArray[np.int8]
    values: NDArray[np.float64]
    bit_depth: int | None

    @classmethod
    def joined(cls, parts: Sequence["Quantisers"]) -> "Quantisers":
        readings = np.concatenate([part.readings for part in parts])
        return cls(readings, np.concatenate([part.values for part in parts]), parts[-1].bit_depth)

    def part(self, run: slice) -> "Quantisers":
        return Quantisers(self.readings[run], self.values[run], self.bit_depth)

    def mean(self) -> tuple[float | None, int]:
        """Returns the mean quantiser, and the number of frames that it stands for.

        I-frames are left out. Each of them begins a group of pictures, and the groups weigh the same.
        There is no mean if a sample failed, since the ones that can still be read may not be typical.
        """
        is_intra, is_inter = self.readings == Reading.INTRA, self.readings == Reading.INTER
        if not is_inter.any() or (self.readings == Reading.FAILED).any():
            return None, 0
        groups = np.cumsum(is_intra)[is_inter]
        counts, sums = np.bincount(groups), np.bincount(groups, self.values[is_inter])
        mean = np.mean(sums[counts > 0] / counts[counts > 0])
        return round(float(mean), 3), int(np.count_nonzero(~is_intra))
