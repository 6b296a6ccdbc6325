"""Which of a table's columns must not be features, by their names and by their values."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from modeling.data.dataset import Scale
from modeling.data.roles import A_SCORE, reason_in_name

MOST_CATEGORIES = 30

_FOLLOWS, _AVERAGED = "computed from the label", "one of the scores that the label averages"
_ROWS_LOOKED_AT = 3000
_SUSPECT_CORRELATION = 0.95
# Unix times of this century, in s and ms.
_EPOCHS = ((1e9, 4e9), (1e12, 4e12))


def reasons_to_leave_out(table: pd.DataFrame, mos: pd.Series, scale: Scale, *, ours: bool) -> dict[str, str]:
    """What each column holds is known in a table of `ours`, where the MOS may truly follow one of them."""
    reasons = {
        name: reason
        for name in table.columns
        if (reason := reason_in_name(name, str(mos.name)) or _reason_in_values(table[name]))
    }
    if ours:
        return reasons
    rows = np.random.default_rng(0).permutation(len(table))[:_ROWS_LOOKED_AT]
    rest, mos = table.drop(columns=list(reasons)).iloc[rows], mos.iloc[rows]
    reasons |= {name: _FOLLOWS for name in rest.columns if _follows(rest[name], mos)}
    return dict.fromkeys(_parts_of_the_label(rest, mos, scale), _AVERAGED) | reasons


def cautions(features: pd.DataFrame, mos: pd.Series, left_out: dict[str, str]) -> Iterator[str]:
    """Where the values alone decided, the user should know."""
    if names := [name for name, reason in left_out.items() if reason in (_FOLLOWS, _AVERAGED)]:
        yield f"Left out, as they give the label away: {', '.join(names[:12])}{', ...' * (len(names) > 12)}."
    ranks = features.select_dtypes("number").rank().corrwith(mos.reset_index(drop=True).rank())
    for name, value in ranks[ranks.abs() > _SUSPECT_CORRELATION].items():
        yield f"{name} nearly fixes the label (SRCC {value:.2f}). If it is a rating too, remove it."


def _reason_in_values(column: pd.Series) -> str | None:
    values, distinct = column.dropna(), column.nunique()
    if distinct < 2:
        return "constant" if distinct else "empty"
    if not pd.api.types.is_numeric_dtype(values):
        return f"text with over {MOST_CATEGORIES} values" if distinct > MOST_CATEGORIES else None
    if len(values) == len(column) and (np.diff(np.sort(values)) == 1).all():
        return "a row number"
    if re.search("time|date|_at$|^ts$", str(column.name)) and any(
        values.between(*ends).all() for ends in _EPOCHS
    ):
        return "an id or a time"
    return A_SCORE if "quality" in str(column.name) and values.between(1, 5).all() else None


def _follows(column: pd.Series, mos: pd.Series) -> bool:
    """Whether it only rises or only falls with the label, as a rounded, rescaled or binned copy does.

    A few rows may be slips of the hand.
    """
    values, mos = column.dropna(), mos[column.notna()]
    if len(values) < 30:
        return False
    if not pd.api.types.is_numeric_dtype(values):
        values = values.map(mos.groupby(values).median())
    # A value that only the one worst session has proves nothing.
    telling = len(values) - max(values.value_counts().max(), mos.value_counts().max())
    least = len(values) - min(len(values) // 50, telling // 10)
    return telling >= 5 and any(_longest_rise(sign * values, mos) >= least for sign in (1, -1))


def _longest_rise(values: pd.Series, mos: pd.Series) -> int:
    ends: list[float] = []
    for value in values.iloc[np.lexsort((values, mos))].tolist():
        place = bisect_right(ends, value)
        ends[place : place + 1] = [value]
    return len(ends)


def _parts_of_the_label(table: pd.DataFrame, mos: pd.Series, scale: Scale) -> list[str]:
    """Columns whose mean is the label: a score for each chunk or each rater."""
    numbers, families = table.select_dtypes("number"), defaultdict(list)
    for name in numbers.columns:
        families[re.sub(r"\d+", "#", name)].append(name)
    scores = numbers.loc[:, (numbers.min() >= scale.low) & (numbers.max() <= scale.high)]
    candidates = list(families.values())
    if 1 < scores.shape[1] < len(scores) / 2:
        labels = mos.to_numpy()
        weights = nnls(np.where(scores.isna(), labels[:, None], scores), labels)[0]
        candidates.append(list(scores.columns[weights > weights.max() / 3]))
    return [
        name
        for names in candidates
        if len(names) > 1 and (numbers[names].mean(axis=1) - mos).abs().mean() < 0.1 * mos.std()
        for name in names
    ]
