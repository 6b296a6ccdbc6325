"""Summarises groups of sessions by their good share, scores and CTA-2066's aggregates, also over time.

MOS is the mean opinion score, and CTA-2066 is a standard for streaming QoE metrics. `storage.query.tally`
sums the metrics in the database, and `storage.query.intervals` turns those sums into estimates.
docs/querying.md defines the metrics.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from math import inf, sqrt
from typing import NamedTuple

from storage.query.grouping import Group, parse_grouping
from storage.query.intervals import Estimate, Sums, count_per_session, percentage, ratio
from storage.query.selection import Selection
from storage.query.tally import Tally, TimeBlock, read_tallies
from storage.store import Store


class Metric(NamedTuple):
    """How a metric is estimated from its sums in blocks of time, and which way is better.

    `counts_events` says that it counts sessions or events, of which none may have occurred by chance.
    """

    estimate: Callable[[Sequence[Sums]], Estimate]
    higher_is_better: bool = False
    counts_events: bool = False


# A group of which this share failed is not ranked by figures that leave its failures out.
OFTEN_FAILED_PCT = 20
_COUNTING_FAILURES = ("good_pct", "failure_pct")
_SCORE = Metric(partial(ratio, lowest=1, highest=5), higher_is_better=True)
METRICS = {
    "good_pct": Metric(percentage, higher_is_better=True, counts_events=True),
    "mos": _SCORE,
    "extended_mos": _SCORE,
    "failure_pct": Metric(percentage, counts_events=True),
    "startup_delay_s": Metric(ratio),
    "stall_count": Metric(count_per_session, counts_events=True),
    "stalled_pct": Metric(percentage),
    "video_bitrate_kbps": Metric(ratio, higher_is_better=True),
    "error_count": Metric(count_per_session, counts_events=True),
    "live_latency_s": Metric(ratio),
}


@dataclass(frozen=True)
class Summary:
    """The metrics of one group of sessions.

    Attributes:
        group: The group's value for each grouping. It is empty for all sessions together.
        sessions: The number of sessions. This includes the `invalid` ones, which enter no estimate.
        failed: The number of sessions with that status, and likewise `invalid`.
        imported: The number of sessions with that origin, and likewise `sample`.
        unscored: The number of good sessions that have no score, and were judged without one.
        good_pct: The share of good sessions among the `ok` and `failed` ones.
        mos: The mean over the sessions that have that score, and likewise `extended_mos`.
        failure_pct: The share of `failed` sessions among the `ok` and `failed` ones.
        startup_delay_s: The mean over the sessions that started.
        stall_count: The mean number of stalls in a session that started.
        stalled_pct: All stall time over all watched time, start-up included.
        video_bitrate_kbps: All bits played over all time played.
        error_count: The mean over the sessions of which it is known, and likewise `live_latency_s`.
        mos_models: The scoring models behind `mos`. With more than one, the mean mixes their scores.
        extended_mos_models: The same for `extended_mos`.
    """

    group: Group
    sessions: int
    failed: int
    invalid: int
    imported: int
    sample: int
    unscored: int
    good_pct: Estimate
    mos: Estimate
    extended_mos: Estimate
    failure_pct: Estimate
    startup_delay_s: Estimate
    stall_count: Estimate
    stalled_pct: Estimate
    video_bitrate_kbps: Estimate
    error_count: Estimate
    live_latency_s: Estimate
    mos_models: tuple[str, ...]
    extended_mos_models: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class TrendPoint:
    """A group's sessions in one block of time, which includes `since` and excludes `until`.

    Attributes:
        first: The start of the first of those sessions, and likewise `last`.
        sessions: How many are `ok` or `failed`.
        mos: The mean score, or None if no session has one, and likewise `extended_mos`.
        deviation: The standard deviation of `mos`, or None if fewer than two sessions have one.
        extended_deviation: The same for `extended_mos`.
        scored: How many sessions have a `mos`.
        failed: How many failed.
    """

    since: datetime
    until: datetime
    first: datetime
    last: datetime
    sessions: int
    good_pct: Estimate
    mos: float | None
    deviation: float | None
    extended_mos: float | None
    extended_deviation: float | None
    scored: int
    failed: int

    @property
    def at(self) -> datetime:
        """Returns the middle of the time in which the sessions ran."""
        return self.first + (self.last - self.first) / 2


@dataclass(frozen=True)
class Trend:
    """A group's summary, and a point for each block of time. A block without a valid session has None."""

    summary: Summary
    points: list[TrendPoint | None]


def summarise(store: Store, selection: Selection, by: Sequence[str]) -> list[Summary]:
    """Returns a summary for each group of the selected sessions.

    `by` names any of `storage.query.grouping.GROUPINGS`. The selection gives the time zone of hours, days
    and weeks, and the thresholds of a good session.
    """
    _, tallies = read_tallies(store, selection, by)
    return [summary_of(group, tally) for group, tally in tallies]


def trends(store: Store, selection: Selection, by: Sequence[str]) -> list[Trend]:
    """Returns the trend of all the selected sessions, and then that of each group, as in `summarise`."""
    blocks, tallies = read_tallies(store, selection, by)
    parts = tallies
    if "media_host" in map(parse_grouping, by):  # A session may be in several of these groups.
        _, parts = read_tallies(store, selection, [])
    overall = Tally.of_all(tally for _, tally in parts)
    return [
        Trend(summary_of(group, tally), _points(tally, blocks)) for group, tally in [({}, overall), *tallies]
    ]


def rank(summary: Summary, metric: str = "good_pct") -> tuple[float, ...]:
    """Returns a key that sorts groups by one of `METRICS`, the worst first.

    A group that the metric flatters comes first. So does one without a value if it has failures, which would
    explain that, and otherwise it comes last. Ties go by the good share, and then by the MOS.
    """

    def goodness(name: str) -> float:
        value: float | None = getattr(summary, name).value
        if value is None:
            return -inf if summary.failed else inf
        return value if METRICS[name].higher_is_better else -value

    first_key = -inf if is_flattered(summary, metric) else goodness(metric)
    return first_key, goodness("good_pct"), goodness("mos")


def is_flattered(summary: Summary, metric: str) -> bool:
    """Returns whether many of a group's sessions failed, and the metric does not count that against it."""
    return metric not in _COUNTING_FAILURES and (summary.failure_pct.value or 0) >= OFTEN_FAILED_PCT


def summary_of(group: Group, tally: Tally) -> Summary:
    """Returns the summary of a group's tally."""
    estimates = {
        name: metric.estimate(list(tally.sums_by_block(name).values())) for name, metric in METRICS.items()
    }
    return Summary(
        group=group,
        sessions=tally.counts["sessions"],
        failed=tally.counts["failed"],
        invalid=tally.counts["invalid"],
        imported=tally.counts["imported"],
        sample=tally.counts["sample"],
        unscored=tally.counts["unscored"],
        mos_models=tuple(sorted(tally.mos_models)),
        extended_mos_models=tuple(sorted(tally.extended_mos_models)),
        **estimates,
    )


def _points(tally: Tally, blocks: Sequence[TimeBlock]) -> list[TrendPoint | None]:
    points: list[TrendPoint | None] = [None] * len(blocks)
    good, scores, extended = map(tally.sums_by_block, ("good_pct", "mos", "extended_mos"))
    for number, failures in tally.sums_by_block("failure_pct").items():
        block, own_scores, own_extended = (
            blocks[number],
            scores.get(number, Sums()),
            extended.get(number, Sums()),
        )
        starts = tally.starts[number] or block
        points[number] = TrendPoint(
            since=block.since,
            until=block.until,
            first=min(starts),
            last=max(starts),
            sessions=failures.n,
            good_pct=percentage([good[number]]),
            mos=_mean(own_scores),
            deviation=_standard_deviation(own_scores),
            extended_mos=_mean(own_extended),
            extended_deviation=_standard_deviation(own_extended),
            scored=own_scores.n,
            failed=int(failures.x),
        )
    return points


def _mean(sums: Sums) -> float | None:
    return sums.x / sums.n if sums.n else None


def _standard_deviation(sums: Sums) -> float | None:
    if sums.n < 2:
        return None
    squared_deviations = max(sums.xx - sums.x**2 / sums.n, 0)  # Rounding can take this below 0.
    return sqrt(squared_deviations / (sums.n - 1))
