"""How a cell's viewers best share its capacity."""

from collections import defaultdict
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd

from modeling.arrays import Floats
from modeling.raw_table import RawTable
from modeling.translation.lab import REACH, SYNTHETIC, Lab, Viewing
from modeling.translation.links import FIGURES, checked
from modeling.translation.sharing import best_mean, best_worst, equal_rates
from storage.errors import InputError

Objective = Literal["mean", "worst"]
MOST_VIEWERS = 20_000
WORDS = ("profile", "device", "player", "content")
NAMES = ("viewer", "viewer_id", "name", "id", "user", "user_id")
_RATES = 64
# A curve never goes quite flat. Its last rise would cost the whole cell, and is within the model's error.
_SLIVER = 0.1
_ALIASES = {"link_kbps": "throughput_kbps", "kbps": "throughput_kbps"}


def allocate(lab: Lab, written: RawTable, capacity_kbps: float, objective: Objective) -> dict[str, Any]:
    """A viewer's `throughput_kbps` is the most that their own link carries."""
    viewers = written.understood((*FIGURES, *_ALIASES, *WORDS))
    for word, name in product(WORDS[:2], viewers.columns):
        if word in name.split("_") and word not in viewers:
            raise InputError(f"the viewers have a column {name}; name it {word}, or remove it")
    if objective not in ("mean", "worst"):
        raise InputError(f"the objective is mean or worst, not {objective!r}")
    if not 1 <= len(viewers) <= MOST_VIEWERS:
        raise InputError(f"a cell has 1 to {MOST_VIEWERS:,} viewers, not {len(viewers):,}")
    links, viewings = _links(lab, viewers), _viewings(lab, viewers)
    least, most = (
        np.minimum(links[:, 0], np.ceil(lab.least[0])),
        np.minimum(links[:, 0], np.floor(lab.greatest[0])),
    )
    if not least.sum() <= capacity_kbps < np.inf:
        raise InputError(
            f"these viewers need a capacity of at least {least.sum():,.0f} kbit/s:"
            f" no rate under {lab.least[0]:,.0f} has been measured"
        )
    equal = equal_rates(most, capacity_kbps)
    steps = np.geomspace(np.ceil(lab.least[0]), np.floor(lab.greatest[0]), _RATES).round()
    rates = np.sort(np.column_stack([np.minimum(steps, most[:, None]), equal]), axis=1)
    mos = _curves(lab, links, viewings, rates)
    each, as_equal = np.arange(len(rates)), (rates >= equal[:, None]).argmax(axis=1)
    if objective == "worst":
        enough = max(mos[:, -1].min() - _SLIVER, mos[each, as_equal].min())
        chosen, gap = best_worst(rates, mos, capacity_kbps, enough)
    else:
        chosen, gap = best_mean(rates, mos, capacity_kbps)
    figure = np.mean if objective == "mean" else np.min
    if figure(mos[each, chosen]) < figure(mos[each, as_equal]):
        chosen = as_equal
    ours, theirs = mos[each, chosen], mos[each, as_equal]
    named = [
        {"viewer": name} | viewing.described()
        for name, viewing in zip(_names(written), viewings, strict=True)
    ]
    table = pd.DataFrame(named, dtype=object).assign(
        rate_kbps=np.floor(rates[each, chosen] * 1000) / 1000,
        mos=ours.round(3),
        equal_rate_kbps=equal.round(3),
        equal_mos=theirs.round(3),
        outside=pd.Series([[FIGURES[n] for n in np.flatnonzero(row)] for row in lab.is_worse(links)]),
    )
    figures = {
        "used_kbps": rates[each, chosen].sum(),
        "mean_mos": ours.mean(),
        "worst_mos": ours.min(),
        "equal_mean_mos": theirs.mean(),
        "equal_worst_mos": theirs.min(),
        "gain": figure(ours) - figure(theirs),
        "optimal_within": gap,
    }
    return {
        "objective": objective,
        "capacity_kbps": capacity_kbps,
        **{name: round(float(value), 4) for name, value in figures.items()},
        "viewers": table.to_dict("records"),
        "left_out": list(written.notes),
        "note": SYNTHETIC,
        "source": lab.source(synthetic=False),
    }


def _names(written: RawTable) -> list[str]:
    """As they were written, or else their numbers."""
    places = [written.names().index(name) for name in NAMES if name in written.names()]
    return list(map(str, written.cells.iloc[:, places[0]] if places else range(1, len(written.cells) + 1)))


def _links(lab: Lab, viewers: pd.DataFrame) -> Floats:
    table = viewers.rename(columns=_ALIASES)
    if table.columns.has_duplicates:
        raise InputError(f"the viewers have two columns for {table.columns[table.columns.duplicated()][0]}")
    if missing := [name for name in FIGURES if name not in table]:
        raise InputError(f"the viewers lack {', '.join(missing)}")
    numbers = table[list(FIGURES)].apply(pd.to_numeric, errors="coerce").astype(float)
    # An empty throughput sets no limit.
    numbers.loc[table[FIGURES[0]].isna(), FIGURES[0]] = lab.greatest[0]
    links = numbers.to_numpy()
    for row, link, far in zip(table.index, links.tolist(), lab.is_worse(links, REACH).tolist(), strict=True):
        for name, value, is_far, *ends in zip(FIGURES, link, far, lab.least, lab.greatest, strict=True):
            try:
                if np.isnan(value):
                    raise InputError(f"there is no number for {name}")
                checked(name, value)
                if is_far:
                    raise InputError(
                        f"a {name} of {value:g} is far from the measured {ends[0]:g} to {ends[1]:g}"
                    )
            except InputError as error:
                raise InputError(f"row {row}: {error}") from None
    return np.asarray(links)


def _viewings(lab: Lab, viewers: pd.DataFrame) -> list[Viewing]:
    words = viewers.reindex(columns=list(WORDS)).astype(object)
    known: dict[tuple[str, ...], Viewing] = {}
    found = []
    for row, *typed in words.where(words.notna(), "").astype(str).itertuples():
        if (key := tuple(word.strip() for word in typed)) not in known:
            try:
                known[key] = lab.viewing(*(word or None for word in key))
            except InputError as error:
                raise InputError(f"row {row}: {error}") from None
        found.append(known[key])
    return found


def _curves(lab: Lab, links: Floats, viewings: list[Viewing], rates: Floats) -> Floats:
    """The mean MOS, by viewer and rate."""
    alike, mos = defaultdict(list), np.empty(rates.shape)
    for number, viewing in enumerate(viewings):
        alike[viewing].append(number)
    for viewing, numbers in alike.items():
        for rows in np.array_split(numbers, len(numbers) // 50 + 1):
            offered = np.column_stack([rates[rows].ravel(), links[rows, 1:].repeat(rates.shape[1], axis=0)])
            mos[rows] = lab.mos(viewing).mean(lab.no_better(offered), viewing.choice).reshape(len(rows), -1)
    return np.maximum.accumulate(mos.round(9), axis=1)
