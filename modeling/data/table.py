"""A data set from a table with a row for each session or rating."""

import difflib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeling.arrays import Floats, Integers
from modeling.data import roles
from modeling.data.dataset import (
    FIVE_POINT,
    HUNDRED,
    LEAST_DISTINCT,
    LEAST_GROUPS,
    LEAST_ROWS,
    Dataset,
    Grouping,
    Scale,
)
from modeling.data.grouping import codes, linked, session_keys, time_ranks
from modeling.data.screening import cautions, reasons_to_leave_out
from storage.errors import InputError
from storage.tables.reader import column_name

_GROUPS = {"content": roles.CONTENTS, "viewer": roles.VIEWERS}
_OURS = {"status", "origin", "mos_model"}
_WILD = 1e6


@dataclass(frozen=True)
class Choices:
    """What a user may state. Rows that share their `group` stay in one fold."""

    target: str | None = None
    group: str | None = None
    scale: Scale | None = None


def labelled_rows(table: pd.DataFrame, target: str | None) -> tuple[pd.DataFrame, str, tuple[str, ...]]:
    """The rows that can be learned from, the label's name, and notes on the others."""
    label = find_column(table, target) if target else next((n for n in roles.LABELS if n in table), None)
    if label is None:
        raise InputError(f"no column is named mos; choose one with --target: {_listed(table)}")
    if not pd.api.types.is_numeric_dtype(table[label]):
        raise InputError(
            f"the label {label} must be numbers, but holds {table[label].dropna().head(1).tolist()}"
        )
    usable = table[label].notna()
    notes = [f"{count:,} rows have no {label}, and are left out." for count in [(~usable).sum()] if count]
    if set(table.columns) >= _OURS:
        estimated = usable & (table["status"].ne("ok") | table["origin"].eq("imported"))
        notes += [
            f"{n:,} sessions are invalid or estimated from a HAR, and left out."
            for n in [estimated.sum()]
            if n
        ]
        usable &= ~estimated
        if table["mos_model"][usable].nunique() > 1:
            notes.append("The labels come from several scoring models; `qoelab relabel` makes them alike.")
    return table[usable], label, tuple(notes)


def from_table(
    table: pd.DataFrame, name: str, choices: Choices, *, left_out: dict[str, str] | None = None
) -> Dataset:
    table, label, notes = labelled_rows(table, choices.target)
    if table.empty:
        raise InputError(f"{name} has no row with a {label}")
    mos, ours = table[label].astype(float), set(table.columns) >= _OURS
    scale = checked_scale(mos, choices.scale)
    table = _comparable(table.drop(columns=label))
    group = choices.group and find_column(table, choices.group)
    left_out = reasons_to_leave_out(table, mos, scale, ours=ours) | (left_out or {})
    left_out |= {group: "the group"} if group else {}
    features = table.drop(columns=list(left_out))
    if features.columns.empty:
        reasons = "; ".join(f"{column}: {reason}" for column, reason in list(left_out.items())[:12])
        raise InputError(f"{name} has no column that can be a feature ({reasons})")
    keys = session_keys(table, list(features.columns), ours=ours)
    ungrouped = linked(list(keys.values()), len(table))
    _check_size(name, ungrouped, list(keys))
    groups = {"session": _grouped(ungrouped, table[group]) if group else ungrouped}
    for kind, names in _GROUPS.items():
        if found := roles.all_of(names, table):
            groups[kind] = codes(table[found[0]])
    for time in roles.all_of(roles.TIMES, table)[:1]:
        try:
            groups["time"] = time_ranks(table[time])
        except InputError as error:
            notes += (f"There is no split by time: {error}.",)
    if not ours:
        _check_magnitudes(features)
        notes += tuple(cautions(features.reset_index(drop=True), mos, left_out))
    four = next((names for names in roles.NETWORK if set(names) <= set(table.columns)), ())
    return Dataset(
        name=name,
        mos=np.asarray(mos, float),
        scale=scale,
        features=features.reset_index(drop=True),
        groups=groups,
        label=label,
        grouping=Grouping(group, ungrouped) if group else None,
        network=tuple(column for column in four if column in features),
        left_out=left_out,
        notes=notes,
    )


def _check_size(name: str, sessions: Integers, keys: list[str]) -> None:
    if len(sessions) < LEAST_ROWS:
        raise InputError(f"{name} has {len(sessions)} rows with a label; it takes {LEAST_ROWS}")
    if (count := sessions.max() + 1) < LEAST_DISTINCT:
        raise InputError(
            f"by {' and '.join(keys)}, the rows of {name} are only {count} sessions;"
            f" it takes {LEAST_DISTINCT}. Rename a column that does not name a session"
        )


def _grouped(sessions: Integers, group: pd.Series) -> Integers:
    found, count = linked([pd.Series(sessions), group], len(group)), group.nunique()
    if count < LEAST_GROUPS:
        raise InputError(f"{group.name} makes {count} groups; it takes {LEAST_GROUPS}")
    if found.max() + 1 < LEAST_GROUPS:
        raise InputError(
            f"the groups of {group.name} share their sessions, so they cannot be kept apart."
            " Leave out --group: a column named viewer or content gets a split of its own"
        )
    return found


def _check_magnitudes(features: pd.DataFrame) -> None:
    """One wrapped counter would decide every linear model's error."""
    for name, column in features.select_dtypes("number").abs().items():
        if (wild := column[column > _WILD * max(float(column[column > 0].quantile(0.9)), 1)]).size:
            raise InputError(
                f"row {wild.index[0]}: {wild.iloc[0]:g} in {name} is out of all proportion; mend or empty it"
            )


def find_column(table: pd.DataFrame, typed: str) -> str:
    if (name := column_name(typed)) in table:
        return name
    near = difflib.get_close_matches(name, list(table.columns), n=1)
    raise InputError(
        f"no column is named {typed}; " + (f"is it {near[0]}?" if near else f"there are {_listed(table)}")
    )


def checked_scale(labels: pd.Series, scale: Scale | None = None) -> Scale:
    mos: Floats = labels.to_numpy(float)
    # A five-point table with one slip of the hand must not pass for one of 0 to 100.
    found = scale or (HUNDRED if np.quantile(mos, 0.9) > 10 else FIVE_POINT)
    check_range(labels, found, "; mend it, or give --scale")
    if not scale and found == HUNDRED and mos.max() <= 50:
        raise InputError(f"{labels.name} runs from {mos.min():g} to {mos.max():g}; give its --scale")
    if np.ptp(mos) == 0:
        raise InputError(f"every {labels.name} is {mos[0]:g}, so there is nothing to learn")
    return found


def check_range(labels: pd.Series, scale: Scale, then: str) -> None:
    for row, value in labels[~labels.between(scale.low, scale.high)].items():
        raise InputError(f"row {row}: a {labels.name} of {value:g} is not from {scale}{then}")


def _comparable(table: pd.DataFrame) -> pd.DataFrame:
    """Finite floats, and text in one letter case. Lists and times become text."""

    def column(values: pd.Series) -> pd.Series:
        is_long_id = pd.api.types.is_integer_dtype(values) and (values > 2**53).all()
        if pd.api.types.is_numeric_dtype(values) and not is_long_id:
            return values.astype(float).replace([np.inf, -np.inf], np.nan)
        return values.astype("str").str.casefold().where(values.notna())

    return pd.DataFrame({name: column(table[name]) for name in table}, index=table.index)


def _listed(table: pd.DataFrame) -> str:
    return ", ".join(table.columns[:40]) + ", ..." * (table.shape[1] > 40)
