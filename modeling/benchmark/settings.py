"""How a benchmark is run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from modeling.augmentation.profiles import Profile, read_profiles
from modeling.models.catalogue import NETWORK_ROWS, ModelSpec

_QUICK_ROWS, _QUICK_SLOW_ROWS = 2200, 600


@dataclass(frozen=True, kw_only=True)
class BenchmarkSettings:
    """`jobs` is the number of processes, by default one a core. `dask` is a scheduler's address."""

    seed: int = 42
    quick: bool = False
    device: str = "auto"
    jobs: int | None = None
    dask: str | None = None
    profiles: Mapping[str, Profile] = field(default_factory=read_profiles)

    @property
    def folds(self) -> int:
        return 3 if self.quick else 5

    @property
    def effort(self) -> float:
        """The share of the epochs, trees and iterations."""
        return 0.2 if self.quick else 1

    @property
    def tested_rows(self) -> int:
        """More than this would barely narrow an interval."""
        return 5000 if self.quick else 25_000

    def limited(self, entry: ModelSpec) -> ModelSpec:
        if not self.quick or entry.whole_when_quick:
            return entry
        is_slow = entry.most_rows is not None and entry.most_rows <= NETWORK_ROWS
        return replace(entry, most_rows=_QUICK_SLOW_ROWS if is_slow else _QUICK_ROWS)
