"""The measured links, and what is learned from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from modeling.arrays import Floats
from modeling.augmentation.profiles import Profile
from modeling.names import find_name
from modeling.source import Provenance
from modeling.translation.links import BETTER, DEVICES, FIGURES, conditions, on_device, scores
from modeling.translation.response import Choice, Response
from scoring.p1203 import Model
from storage.errors import InputError
from storage.literature.record import Record
from storage.session import Session

SYNTHETIC = "The viewer profiles are synthetic: they are invented, not measured from people."
# A link that is worse than any measured by more than this factor gets no answer.
REACH = 2.0
# As twice the throughput is.
_FAR = np.log(2)
_NEAREST = 5


@dataclass(frozen=True)
class Viewing:
    profile: str | None
    device: str
    choice: Choice

    def described(self) -> dict[str, str | None]:
        return {"profile": self.profile, "device": self.device, **vars(self.choice)}


class Lab:
    """Each response is fitted when it is first needed. `records` are what the literature has to add."""

    def __init__(
        self,
        sessions: Sequence[Session],
        origin: Provenance,
        profiles: Mapping[str, Profile],
        model: Model,
        records: Sequence[Record] = (),
    ) -> None:
        self.records = records
        self.table, self.origin, self.profiles = conditions(sessions), origin, profiles
        self.links: Floats = self.table[list(FIGURES)].to_numpy(float)
        self.least, self.greatest = self.links.min(axis=0), self.links.max(axis=0)
        self._sessions, self._model = sessions, model
        self._on_device: dict[str, list[Session]] = {}
        self._mos: dict[tuple[str | None, str], tuple[Floats, Response]] = {}

    def viewing(
        self,
        profile: str | None = None,
        device: str | None = None,
        player: str | None = None,
        content: str | None = None,
    ) -> Viewing:
        """From what a user typed."""
        chosen = {
            name: typed and find_name(typed, sorted(set(self.table[name])), name)
            for name, typed in (("player", player), ("content", content))
        }
        if not Choice(**chosen).among(self.table).any():
            raise InputError(f"{self.origin.name} has no session of {player} playing {content}")
        profile = find_name(profile, self.profiles, "profile") if profile else None
        return Viewing(profile, find_name(device or "pc", DEVICES, "device"), Choice(**chosen))

    def scores(self, viewing: Viewing) -> Floats:
        return self._fitted(viewing)[0]

    def mos(self, viewing: Viewing) -> Response:
        return self._fitted(viewing)[1]

    @cached_property
    def haste(self) -> Response:
        """Minus the logarithm of the start-up delay."""
        started = self.table[self.table["startup_delay_s"] > 0]
        return Response(started, -np.log(started["startup_delay_s"].to_numpy()))

    @cached_property
    def smoothness(self) -> Response:
        """The chance of no stall."""
        return Response(self.table, 1 - self.table["stalled"].to_numpy(float), odds=True)

    def no_better(self, links: Floats) -> Floats:
        """Nothing is gained beyond the best figures that were measured."""
        return np.asarray(np.where(BETTER > 0, links.clip(max=self.greatest), links.clip(min=self.least)))

    def is_worse(self, links: Floats, factor: float = 1) -> Any:
        """By link and figure: than any that was measured, by more than the factor."""
        return np.where(BETTER > 0, links * factor < self.least, links > self.greatest * factor)

    def outside(self, link: Floats) -> list[dict[str, Any]]:
        return [
            {"name": name, "value": value, "least": least, "greatest": greatest}
            for name, value, least, greatest in zip(
                FIGURES, *np.array([link, self.least, self.greatest]).tolist(), strict=True
            )
            if not least <= value <= greatest
        ]

    def nearest(self, link: Floats, viewing: Viewing, count: int = _NEAREST) -> list[dict[str, Any]]:
        table = self.table.assign(mos=self.scores(viewing), away=self._distances(link))
        found = table[viewing.choice.among(table)].nsmallest(count, "away").drop(columns="away").round(3)
        return found.astype(object).where(found.notna(), None).to_dict("records")  # type: ignore[return-value]

    def session(self, id_: str) -> Session:
        return next(each for each in self._sessions if each.id == id_)

    def is_far(self, link: Floats) -> bool:
        """Each figure may lie within its range, though nothing like them together was measured."""
        return bool(self._distances(link).min() > _FAR)

    def source(self, *, synthetic: bool) -> dict[str, Any]:
        notes = [*self.origin.notes, *[SYNTHETIC] * synthetic]
        return {
            "data": self.origin.name,
            "sessions": len(self.table),
            "mos_model": self._model.name,
            "notes": notes,
        }

    def _distances(self, link: Floats) -> Floats:
        """By the ratios of the figures, of which the throughput's counts double."""
        shift = np.array([0, 10, 0.1])
        return np.asarray(
            np.linalg.norm(np.log((self.links + shift) / (link + shift)) * [1, 0.5, 0.5], axis=1)
        )

    def _fitted(self, viewing: Viewing) -> tuple[Floats, Response]:
        profile, device = key = viewing.profile, viewing.device
        if device not in self._on_device:
            self._on_device[device] = on_device(self._sessions, device, self._model)
        if key not in self._mos:
            found = scores(self._on_device[device], self.profiles[profile] if profile else None)
            self._mos[key] = found, Response(self.table, found)
        return self._mos[key]
