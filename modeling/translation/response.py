"""How one outcome depends on the link, for all players and contents or for some."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from modeling.arrays import Floats, Integers
from modeling.models.intervals import fit_bands, folds, knots, neighbourhoods, rising
from modeling.translation.links import FIGURES
from modeling.translation.surface import Surface, fit_surface
from scoring.learned.bands import Bands

_RIDGE = 2.0
# With fewer sessions of the chosen player and content, the errors of all give the interval.
_OWN_ERRORS_FROM = 100
_Z = 1.645


@dataclass(frozen=True)
class Choice:
    """None stands for the measured mix."""

    player: str | None = None
    content: str | None = None

    def among(self, table: pd.DataFrame) -> NDArray[np.bool_]:
        fits = np.ones(len(table), bool)
        for name, value in self.stated().items():
            fits &= table[name].eq(value).to_numpy(bool)
        return fits

    def stated(self) -> dict[str, str]:
        return {name: value for name, value in vars(self).items() if value}


class Response:
    """`y` is the greater the better. With `odds` it is 0 or 1, and the response is the chance of a 1."""

    def __init__(self, table: pd.DataFrame, y: Floats, *, odds: bool = False) -> None:
        self._table, self._y, self._odds = table, y, odds
        self._links = table[list(FIGURES)].to_numpy(float)
        grouped = table.groupby(["player", "content"])
        self._kind: Integers = np.asarray(grouped.ngroup(), np.int64)
        self._kinds = grouped.size().reset_index(name="sessions")
        by_one = pd.get_dummies(self._kinds[["player", "content"]]).to_numpy(float)
        self._parts = np.column_stack([np.ones(len(by_one)), by_one / 2, np.eye(len(by_one)) / 2])
        self._surface = self._fit(np.arange(len(y)))

    def mean(self, links: Floats, choice: Choice) -> Floats:
        mixed = self._by_kind(self._surface, links) @ self._mix(choice.among(self._kinds))
        return np.asarray(mixed if self._odds else mixed.clip(self._y.min(), self._y.max()))

    def bands(self, choice: Choice, tail: float = 0.05) -> Bands:
        """Of single sessions or, with `odds`, of the chance. From sessions that were held out."""
        alike = np.ones((len(self._kinds),) * 2, bool)
        for name in choice.stated():
            alike &= self._kinds[name].to_numpy()[:, None] == self._kinds[name].to_numpy()
        predicted = (self._held_out * self._mix(alike)[self._kind]).sum(axis=1)
        chosen = choice.among(self._table)
        rows = chosen if chosen.sum() >= _OWN_ERRORS_FROM else np.ones(len(chosen), bool)
        return (
            _chance_bands(predicted[rows], self._y[rows])
            if self._odds
            else fit_bands(predicted[rows], self._y[rows], tail)
        )

    def estimate(self, links: Floats, choice: Choice) -> tuple[Floats, Floats, Floats]:
        return self.bands(choice).around(self.mean(links, choice))

    @cached_property
    def _held_out(self) -> Floats:
        """Repeats of a link stay together."""
        found = np.empty((len(self._y), len(self._kinds)))
        for learned, unseen in folds(np.unique(self._links, axis=0, return_inverse=True)[1], 0):
            found[unseen] = self._by_kind(self._fit(learned), self._links[unseen])
        return found

    def _fit(self, rows: Integers) -> Surface:
        return fit_surface(
            self._links[rows], self._kind[rows], self._parts, self._y[rows], ridge=_RIDGE, odds=self._odds
        )

    def _by_kind(self, surface: Surface, links: Floats) -> Floats:
        return np.asarray(expit(surface.at(links))) if self._odds else surface.at(links)

    def _mix(self, kinds: NDArray[np.bool_]) -> Floats:
        sessions = kinds * self._kinds["sessions"].to_numpy()
        return np.asarray(sessions / sessions.sum(axis=-1, keepdims=True))


def _chance_bands(predicted: Floats, happened: Floats) -> Bands:
    """Wilson's interval on similar predictions, moved by how far they lie from this one."""
    at, ends = knots(predicted, 0, 1), []
    for chance, rows in zip(at, neighbourhoods(predicted, at), strict=True):
        share, k = np.clip(chance + (happened - predicted)[rows].mean(), 0, 1), _Z**2 / len(rows)
        ends.append(
            (share + k / 2 + np.array([-1, 1]) * np.sqrt(k * share * (1 - share) + k**2 / 4)) / (1 + k)
        )
    low, high = np.transpose(ends).clip(0, 1)
    return Bands(at=tuple(at.tolist()), low=rising(low), high=rising(high))
