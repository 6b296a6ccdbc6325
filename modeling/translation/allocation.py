"""Shares the capacity of one radio cell among its viewers, for the best mean or the best worst MOS.

Each viewer's MOS at each rate comes from `LabModel`, which is fitted to sessions on emulated links. A
"viewing" is a viewer's profile, device, player and content.
"""

from collections import defaultdict
from itertools import product
from typing import get_args

import numpy as np
import pandas as pd

from modeling.arrays import Floats, Integers
from modeling.raw_table import RawTable
from modeling.translation.knapsack import equal_rates, maximise_mean, maximise_worst
from modeling.translation.lab import MAX_EXTRAPOLATION, SYNTHETIC_NOTE, LabModel, ViewingContext
from modeling.translation.links import LINK_PARAMETERS, check_link_parameter
from modeling.translation.results import Allocation, Objective, ViewerAllocation
from storage.errors import InputError

MAX_VIEWERS = 20_000
_VIEWING_COLUMNS = ("profile", "device", "player", "content")
# The first of these that the table has gives the viewers' names.
_NAME_COLUMNS = ("viewer", "viewer_id", "name", "id", "user", "user_id")
_COLUMN_SYNONYMS = {"link_kbps": "throughput_kbps", "kbps": "throughput_kbps"}
_RATE_STEPS = 64
_VIEWERS_PER_BATCH = 50
# A viewer's MOS keeps rising slightly with the rate, so maximising the worst MOS exactly could spend the
# whole capacity on a gain that is smaller than the model's error. The "worst" objective therefore accepts a
# MOS that is this far below the most that the worst-off viewer could reach.
_NEGLIGIBLE_MOS = 0.1


def allocate(lab: LabModel, table: RawTable, capacity_kbps: float, objective: Objective) -> Allocation:
    """Finds the rate for each viewer that serves the objective best, and compares that with an equal split.

    Args:
        lab: The models that give a viewer's MOS at each rate.
        table: A row for each viewer, with `throughput_kbps`, `rtt_ms` and `loss_pct`. The throughput is the
            most that the viewer's own link carries, and may be empty. The table may also give a name, a
            profile, a device, a player and a content.
        capacity_kbps: The total capacity of the cell.
        objective: Whether to maximise the "mean" MOS or the "worst" one.
    """
    viewers = table.parse((*LINK_PARAMETERS, *_COLUMN_SYNONYMS, *_VIEWING_COLUMNS))
    _check_request(viewers, objective)
    links = _read_links(lab, viewers)
    viewings = _read_viewings(lab, viewers)

    rate_options, equal_kbps = _rate_options(lab, links[:, 0], capacity_kbps)
    mos_options = _mos_curves(lab, links, viewings, rate_options)
    equal_choice = (rate_options >= equal_kbps[:, None]).argmax(axis=1)
    equal_mos = _take(mos_options, equal_choice)
    if objective == "worst":
        sufficient_mos = max(mos_options[:, -1].min() - _NEGLIGIBLE_MOS, equal_mos.min())
        chosen, optimality_gap = maximise_worst(rate_options, mos_options, capacity_kbps, sufficient_mos)
    else:
        chosen, optimality_gap = maximise_mean(rate_options, mos_options, capacity_kbps)
    if _objective_value(objective, _take(mos_options, chosen)) < _objective_value(objective, equal_mos):
        chosen = equal_choice
    rates_kbps = _take(rate_options, chosen)
    mos = _take(mos_options, chosen)

    is_worse = lab.is_worse_than_measured(links)
    rows: list[ViewerAllocation] = [
        {
            "viewer": name,
            **viewings[index].summary(),
            "rate_kbps": float(np.floor(rates_kbps[index] * 1000) / 1000),  # down, to stay within capacity
            "mos": float(mos[index].round(3)),
            "equal_rate_kbps": float(equal_kbps[index].round(3)),
            "equal_mos": float(equal_mos[index].round(3)),
            "outside": [LINK_PARAMETERS[column] for column in np.flatnonzero(is_worse[index])],
        }
        for index, name in enumerate(_viewer_names(table))
    ]
    return Allocation(
        objective=objective,
        capacity_kbps=capacity_kbps,
        used_kbps=_round(rates_kbps.sum()),
        mean_mos=_round(mos.mean()),
        worst_mos=_round(mos.min()),
        equal_mean_mos=_round(equal_mos.mean()),
        equal_worst_mos=_round(equal_mos.min()),
        gain=_round(_objective_value(objective, mos) - _objective_value(objective, equal_mos)),
        optimal_within=_round(optimality_gap),
        viewers=rows,
        left_out=list(table.notes),
        note=SYNTHETIC_NOTE,
        source=lab.summary(uses_profile=False),  # `note` already says that the profiles are synthetic
    )


def _check_request(viewers: pd.DataFrame, objective: Objective) -> None:
    # A column such as viewer_profile would otherwise be silently ignored.
    for expected, name in product(("profile", "device"), viewers.columns):
        if expected in name.split("_") and expected not in viewers:
            raise InputError(f"the viewers have a column {name}; name it {expected}, or remove it")
    if objective not in get_args(Objective):
        raise InputError(f"the objective is mean or worst, not {objective!r}")
    if not 1 <= len(viewers) <= MAX_VIEWERS:
        raise InputError(f"a cell has 1 to {MAX_VIEWERS:,} viewers, not {len(viewers):,}")


def _viewer_names(table: RawTable) -> list[str]:
    """Returns the names as they were written, or else the row numbers."""
    columns = table.column_names()
    for name in _NAME_COLUMNS:
        if name in columns:
            return [str(cell) for cell in table.cells.iloc[:, columns.index(name)]]
    return [str(number) for number in range(1, len(table.cells) + 1)]


def _read_links(lab: LabModel, viewers: pd.DataFrame) -> Floats:
    table = viewers.rename(columns=_COLUMN_SYNONYMS)
    if table.columns.has_duplicates:
        raise InputError(f"the viewers have two columns for {table.columns[table.columns.duplicated()][0]}")
    if missing := [name for name in LINK_PARAMETERS if name not in table]:
        raise InputError(f"the viewers lack {', '.join(missing)}")
    numbers = table[list(LINK_PARAMETERS)].apply(pd.to_numeric, errors="coerce").astype(float)
    # An empty throughput means no limit, so it is replaced by the highest measured throughput.
    numbers.loc[table["throughput_kbps"].isna(), "throughput_kbps"] = lab.greatest[0]
    links = numbers.to_numpy()
    too_far = lab.is_worse_than_measured(links, MAX_EXTRAPOLATION)
    for row, link, is_too_far in zip(table.index, links.tolist(), too_far.tolist(), strict=True):
        try:
            _check_link(lab, link, is_too_far)
        except InputError as error:
            raise InputError(f"row {row}: {error}") from None
    return np.asarray(links)


def _check_link(lab: LabModel, link: list[float], is_too_far: list[bool]) -> None:
    for index, (name, value) in enumerate(zip(LINK_PARAMETERS, link, strict=True)):
        if np.isnan(value):
            raise InputError(f"there is no number for {name}")
        check_link_parameter(name, value)
        if is_too_far[index]:
            measured = f"{lab.least[index]:g} to {lab.greatest[index]:g}"
            raise InputError(f"a {name} of {value:g} is far from the measured {measured}")


def _read_viewings(lab: LabModel, viewers: pd.DataFrame) -> list[ViewingContext]:
    cells = viewers.reindex(columns=list(_VIEWING_COLUMNS)).astype(object)
    resolved: dict[tuple[str | None, ...], ViewingContext] = {}
    viewings = []
    for row, *texts in cells.where(cells.notna(), "").astype(str).itertuples():
        names = tuple(text.strip() or None for text in texts)
        if names not in resolved:
            try:
                resolved[names] = lab.viewing(*names)
            except InputError as error:
                raise InputError(f"row {row}: {error}") from None
        viewings.append(resolved[names])
    return viewings


def _rate_options(lab: LabModel, link_kbps: Floats, capacity_kbps: float) -> tuple[Floats, Floats]:
    """Returns the rates that each viewer (row) may get, and each viewer's rate under an equal split.

    The options are geometric steps over the measured range, capped at the throughput of the viewer's own
    link. The viewer's rate under an equal split is one more option.
    """
    lowest_kbps, highest_kbps = np.ceil(lab.least[0]), np.floor(lab.greatest[0])
    needed_kbps = np.minimum(link_kbps, lowest_kbps).sum()
    if not needed_kbps <= capacity_kbps < np.inf:
        raise InputError(
            f"these viewers need a capacity of at least {needed_kbps:,.0f} kbit/s:"
            f" no rate under {lab.least[0]:,.0f} has been measured"
        )
    max_kbps = np.minimum(link_kbps, highest_kbps)
    equal_kbps = equal_rates(max_kbps, capacity_kbps)
    steps = np.geomspace(lowest_kbps, highest_kbps, _RATE_STEPS).round()
    options = np.column_stack([np.minimum(steps, max_kbps[:, None]), equal_kbps])
    return np.sort(options, axis=1), equal_kbps


def _mos_curves(lab: LabModel, links: Floats, viewings: list[ViewingContext], rates: Floats) -> Floats:
    """Returns the mean MOS of each viewer (row) at each of their rates (column)."""
    viewers_by_viewing = defaultdict(list)
    for index, viewing in enumerate(viewings):
        viewers_by_viewing[viewing].append(index)
    mos = np.empty(rates.shape)
    for viewing, viewers in viewers_by_viewing.items():
        for batch in np.array_split(viewers, len(viewers) // _VIEWERS_PER_BATCH + 1):
            rtt_and_loss = links[batch, 1:].repeat(rates.shape[1], axis=0)
            offered_links = lab.clip_to_best(np.column_stack([rates[batch].ravel(), rtt_and_loss]))
            mos[batch] = lab.mos(viewing).mean(offered_links, viewing.choice).reshape(len(batch), -1)
    # The knapsack solver requires that the MOS never falls as the rate rises, not even by a rounding error.
    return np.maximum.accumulate(mos.round(9), axis=1)


def _take(options: Floats, chosen: Integers) -> Floats:
    return options[np.arange(len(options)), chosen]


def _objective_value(objective: Objective, mos: Floats) -> float:
    return float(mos.mean() if objective == "mean" else mos.min())


def _round(value: float) -> float:
    return round(float(value), 4)
