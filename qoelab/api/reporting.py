"""Gathers what the report on a period shows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from qoelab.api.monitoring import DEFAULT_SPAN, StoreOverview, check_years, recent_selection, store_overview
from storage.errors import InputError
from storage.query.comparison import Change, Comparison, compare, compare_selections
from storage.query.grouping import TAG_PREFIX
from storage.query.names import stored_names
from storage.query.selection import Selection
from storage.query.tally import time_blocks
from storage.store import Store

_MAX_TAGS = 4
_EARLIEST = datetime(2, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class PeriodReport:
    """Holds the figures of a period.

    Attributes:
        selection: Selects its sessions, and has both ends of the period.
        before: Selects such sessions in the equally long period before it.
        change: How the two differ.
        rankings: For each grouping that has several groups, those groups with the least good first.
    """

    selection: Selection
    before: Selection
    change: Change
    overview: StoreOverview
    rankings: dict[str, list[Comparison]]


def period_report(store: Store, selection: Selection, *, all_time: bool = False) -> PeriodReport:
    """Returns the report on the selected sessions.

    Without a start, the period is the week up to the store's newest session, or with `all_time` all the time
    in which such sessions ran. Raises InputError if it starts in the future.
    """
    check_years(selection)
    since, until = _period(store, selection, all_time=all_time)
    selection = replace(selection, since=since, until=until)
    before = replace(selection, since=since - min(until - since, since - _EARLIEST), until=since)
    return PeriodReport(
        selection=selection,
        before=before,
        change=compare_selections(store, selection, before),
        overview=store_overview(store, selection, "target"),
        rankings=dict(_rankings(store, selection)),
    )


def _period(store: Store, selection: Selection, *, all_time: bool) -> tuple[datetime, datetime]:
    now = datetime.now(UTC)
    if selection.since:
        # Time that has not passed yet would make the period before longer than this one.
        if selection.since >= now:
            raise InputError("the period starts in the future")
        return selection.since, min(selection.until or now, now)
    if all_time and (blocks := time_blocks(store, selection)):
        return blocks[0].since, blocks[-1].until
    newest = recent_selection(store, selection, all_time=False).newest
    until = newest + timedelta(microseconds=1) if newest else selection.until or now
    return (newest or until) - DEFAULT_SPAN, until


def _rankings(store: Store, selection: Selection) -> Iterator[tuple[str, list[Comparison]]]:
    names = stored_names(store)
    # Tags with few values, such as an ISP, make the most telling groups.
    tags = sorted(names.tags, key=lambda tag: len(names.tags[tag]))
    tags = [tag for tag in tags if len(names.tags[tag]) > 1][:_MAX_TAGS]
    for grouping in ("target", *(TAG_PREFIX + tag for tag in tags), "probe", "media_host"):
        comparisons = [
            each for each in compare(store, selection, grouping) if each.summary.good_pct.value is not None
        ]
        if len(comparisons) > 1:
            yield grouping, comparisons
