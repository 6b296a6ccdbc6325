"""Which rows train and which test. Outside the papers' protocols, no session is on both sides."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, train_test_split

from modeling.arrays import Integers
from modeling.benchmark.settings import BenchmarkSettings
from modeling.data.dataset import LEAST_GROUPS, Dataset

Fold = tuple[Integers, Integers]

_LEAST_TRAINED, _LEAST_TESTED = 10, 30
# With fewer, resampling whole groups gives no usable interval.
LEAST_CLUSTERS = 8
_TIME_BLOCKS = 24


@dataclass(frozen=True, eq=False)
class Split:
    """`groups` stay whole in a model's own inner folds, and `clusters` are resampled for the intervals."""

    name: str
    folds: list[Fold]
    groups: Integers
    clusters: Integers
    caveat: str = ""

    def repeated(self, times: int) -> "Split":
        """For a table in which each row stands `times` in a run."""

        def copies(rows: Integers) -> Integers:
            return (rows[:, None] * times + np.arange(times)).ravel()

        folds = [(copies(train), copies(test)) for train, test in self.folds]
        return Split(self.name, folds, self.groups.repeat(times), self.clusters.repeat(times), self.caveat)


def honest_splits(data: Dataset, settings: BenchmarkSettings) -> list[Split]:
    """By session, and by whatever else the data allows."""
    sessions, found = data.groups["session"], []
    by_session = group_folds(sessions, settings, shuffle=True)
    for name, groups in data.groups.items():
        if len(np.unique(groups)) < LEAST_GROUPS:
            continue
        if name == "session":
            folds, clusters = by_session, sessions
        elif name == "time":
            folds, clusters = _forward(groups, settings.folds), _blocks(groups, _TIME_BLOCKS)
        else:
            folds, clusters = group_folds(groups, settings), groups
            if _crossed(folds, sessions):
                folds = [(a, np.intersect1d(b, c)) for (a, b), (_, c) in zip(folds, by_session, strict=False)]
        folds = [(train[~np.isin(sessions[train], sessions[test])], test) for train, test in folds]
        folds = [fold for fold in folds if len(fold[1]) and len(np.unique(sessions[fold[0]])) >= 2]
        folds = [fold for fold in folds if len(fold[0]) >= _LEAST_TRAINED]
        tested = sum(len(test) for _, test in folds)
        if tested < _LEAST_TESTED:
            continue
        count, caveats = len(np.unique(clusters)), []
        if count < LEAST_CLUSTERS:
            clusters = data.grouping.sessions if data.grouping else sessions
            caveats.append(f"the interval holds only for these {count}")
        if tested < len(sessions) / 2:
            caveats.append(f"{tested:,} of {len(sessions):,} rows could be tested")
        strict = name == "content" and count >= LEAST_CLUSTERS and _nested(sessions, groups)
        inner = groups if strict else sessions
        found.append(Split(name, within_budget(folds, settings), inner, clusters, "; ".join(caveats)))
    return found


def group_folds(groups: Integers, settings: BenchmarkSettings, *, shuffle: bool = False) -> list[Fold]:
    """Unshuffled, the folds are as even in size as the groups allow."""
    count = min(settings.folds, len(np.unique(groups)))
    splitter = GroupKFold(count, shuffle=shuffle, random_state=settings.seed if shuffle else None)
    return list(splitter.split(groups, groups=groups))


def first_paper_split(rows: int, settings: BenchmarkSettings) -> tuple[Split, Split]:
    """Folds of 90% of the rows, and the other 10%."""
    kept, held = train_test_split(np.arange(rows), test_size=0.1, random_state=settings.seed)
    splitter = KFold(settings.folds, shuffle=True, random_state=settings.seed)
    folds = [(kept[train], kept[test]) for train, test in splitter.split(kept)]
    return _by_rows(folds, rows, settings), _by_rows([(kept, held)], rows, settings)


def second_paper_split(rows: int, settings: BenchmarkSettings) -> Split:
    """80 and 20% of the rows, whichever session they copy."""
    train, test = train_test_split(np.arange(rows), test_size=0.2, random_state=settings.seed)
    return _by_rows([(train, test)], rows, settings)


def within_budget(folds: list[Fold], settings: BenchmarkSettings, *, copies: int = 1) -> list[Fold]:
    """The last folds that together test enough rows. In time, those have the longest past."""
    kept: list[Fold] = []
    left = most = settings.tested_rows // copies
    for train, test in reversed(folds):
        if left > 0:
            kept.insert(0, (train, thinned(test, most, settings.seed)))
            left -= len(test)
    return kept


def thinned(rows: Integers, most: int | None, seed: int) -> Integers:
    if most is None or len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def _by_rows(folds: list[Fold], rows: int, settings: BenchmarkSettings) -> Split:
    return Split("paper", within_budget(folds, settings), np.arange(rows), np.arange(rows))


def _forward(times: Integers, count: int) -> list[Fold]:
    """Each block of time is predicted from all that came before it."""
    blocks = _blocks(times, count + 1)
    return [(np.flatnonzero(blocks < n), np.flatnonzero(blocks == n)) for n in range(1, count + 1)]


def _blocks(times: Integers, count: int) -> Integers:
    return np.searchsorted(np.sort(times), times) * count // len(times)


def _crossed(folds: list[Fold], sessions: Integers) -> bool:
    """Whether most sessions are in every fold, as when all viewers rate the same clips.

    Then a fold can test only some of the sessions, or none would be left to train on.
    """
    return bool(np.mean([np.isin(sessions[train], sessions[test]).mean() for train, test in folds]) > 0.5)


def _nested(sessions: Integers, groups: Integers) -> bool:
    return len(np.unique(np.c_[sessions, groups], axis=0)) == len(np.unique(sessions))
