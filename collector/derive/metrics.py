"""A metric is a value, or the reason why there is none."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unknown:
    reason: str


Metrics = dict[str, float | str | Unknown]


def all_unknown(names: tuple[str, ...], reason: str) -> Metrics:
    return dict.fromkeys(names, Unknown(reason))
