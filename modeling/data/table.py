"""A data set from a table with a row for each session or rating."""

import difflib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeling.arrays import Floats
from modeling.data import roles
from modeling.data.dataset import FIVE_POINT, HUNDRED, Dataset, Scale
from modeling.data.grouping import codes, session_groups, time_ranks
from storage.errors import RequestError
from storage.table_file import column_name

_GROUPS = {"content": roles.CONTENTS, "viewer": roles.VIEWERS}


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
        raise RequestError(f"no column is named mos; choose one with --target: {_listed(table)}")
    if not pd.api.types.is_numeric_dtype(table[label]):
        raise RequestError(
            f"the label {label} must be numbers, but holds {table[label].dropna().head(1).tolist()}"
        )
    usable = table[label].notna()
    notes = [f"{count:,} rows have no {label}, and are left out." for count in [(~usable).sum()] if count]
    if {"status", "origin", "mos_model"} <= set(table.columns):  # our own sessions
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
        raise RequestError(f"{name} has no row with a {label}")
    mos = table[label].to_numpy(float)
    scale = checked_scale(table[label], choices.scale)
    table = _comparable(table.drop(columns=label))
    group = choices.group and find_column(table, choices.group)
    left_out = (
        roles.reasons_to_leave_out(table, mos) | (left_out or {}) | ({group: "the group"} if group else {})
    )
    features = table.drop(columns=list(left_out)).reset_index(drop=True)
    if features.columns.empty:
        reasons = "; ".join(f"{column}: {reason}" for column, reason in list(left_out.items())[:12])
        raise RequestError(f"{name} has no column that can be a feature ({reasons})")
    keys = [table[key] for key in (group, roles.first_of(roles.SESSIONS, table)) if key]
    groups = {"session": session_groups(features, mos, keys)}
    groups |= {
        kind: codes(table[key]) for kind, names in _GROUPS.items() if (key := roles.first_of(names, table))
    }
    if time := roles.first_of(roles.TIMES, table):
        try:
            groups["time"] = time_ranks(table[time])
        except RequestError as error:
            notes += (f"There is no split by time: {error}.",)
    four = next((names for names in roles.NETWORK if set(names) <= set(table.columns)), ())
    return Dataset(
        name=name,
        mos=mos,
        scale=scale,
        features=features,
        groups=groups,
        network=tuple(column for column in four if column in features),
        left_out=left_out,
        notes=notes,
    )


def find_column(table: pd.DataFrame, typed: str) -> str:
    if (name := column_name(typed)) in table:
        return name
    near = difflib.get_close_matches(name, list(table.columns), n=1)
    raise RequestError(
        f"no column is named {typed}; " + (f"is it {near[0]}?" if near else f"there are {_listed(table)}")
    )


def checked_scale(labels: pd.Series, scale: Scale | None = None) -> Scale:
    mos: Floats = labels.to_numpy(float)
    # A five-point table with one slip of the hand must not pass for one of 0 to 100.
    found = scale or (HUNDRED if np.quantile(mos, 0.9) > 10 else FIVE_POINT)
    outside = ~labels.between(found.low, found.high)
    if outside.any():
        row, value = next(iter(labels[outside].items()))
        raise RequestError(
            f"row {row}: a {labels.name} of {value:g} is not from {found}; mend it, or give --scale"
        )
    if np.ptp(mos) == 0:
        raise RequestError(f"every {labels.name} is {mos[0]:g}, so there is nothing to learn")
    return found


def _comparable(table: pd.DataFrame) -> pd.DataFrame:
    """Finite floats, and text in one letter case. Lists and times become text."""

    def column(values: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(values):
            return values.astype(float).replace([np.inf, -np.inf], np.nan)
        return values.astype("str").str.casefold().where(values.notna())

    return pd.DataFrame({name: column(table[name]) for name in table}, index=table.index)


def _listed(table: pd.DataFrame) -> str:
    return ", ".join(table.columns[:40]) + ", ..." * (table.shape[1] > 40)
