"""Summarises groups of sessions by their mean MOS and CTA-2066's aggregates, and follows their MOS over time.

MOS is the mean opinion score, and CTA-2066 is a standard for streaming QoE metrics. `storage.query.tally`
sums the metrics in the database, and `storage.query.intervals` turns those sums into estimates.
docs/querying.md defines the metrics.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from math import inf, sqrt

from storage.query.grouping import Group
from storage.query.intervals import Estimate, Sums, count_per_session, percentage, ratio
from storage.query.selection import Selection
from storage.query.tally import BLOCK_COUNT, Tally, TimeBlock, read_tallies
from storage.store import Store

_RECENT_POINTS = BLOCK_COUNT // 10


@dataclass(frozen=True)
class Summary:
    """The metrics of one group of sessions.

    Attributes:
        group: The group's value for each grouping. It is empty for all sessions together.
        sessions: The number of sessions. This includes the `invalid` ones, which enter no estimate.
        failed: The number of sessions with that status, and likewise `invalid`.
        imported: The number of sessions with that origin, and likewise `sample`.
        mos: The mean over the sessions that have a score.
        failure_pct: The share of `failed` sessions among the `ok` and `failed` ones.
        startup_delay_s: The mean over the sessions that started.
        stall_count: The mean number of stalls in a session that started.
        stalled_pct: All stall time over all watched time, start-up included.
        video_bitrate_kbps: All bits played over all time played.
        mos_models: The scoring models behind `mos`. With more than one, the mean mixes their scores.
    """

    group: Group
    sessions: int
    failed: int
    invalid: int
    imported: int
    sample: int
    mos: Estimate
    failure_pct: Estimate
    startup_delay_s: Estimate
    stall_count: Estimate
    stalled_pct: Estimate
    video_bitrate_kbps: Estimate
    mos_models: tuple[str, ...]


@dataclass(frozen=True)
class TrendPoint:
    """A group's sessions in one block of time.

    Attributes:
        at: The middle of the block.
        mos: The mean score, or None if no session has one.
        deviation: The standard deviation of the scores, or None if there are fewer than two.
        scored: How many sessions have a score.
        failed: How many failed.
    """

    at: datetime
    mos: float | None
    deviation: float | None
    scored: int
    failed: int


@dataclass(frozen=True)
class Trend:
    """A group's summary, and a point for each block of time. A block without a valid session has None."""

    summary: Summary
    points: list[TrendPoint | None]

    def worst_mean_mos(self) -> float:
        """Returns a score by which to sort groups, the worst first.

        It is the group's mean MOS or, if lower, that of its last few points. A failure counts as a MOS of 1.
        """
        points = [point for point in self.points if point and point.scored + point.failed]
        if not points:
            return inf
        return min(_mean_with_failures(points), _mean_with_failures(points[-_RECENT_POINTS:]))


def summarise(store: Store, selection: Selection, by: Sequence[str], zone: tzinfo = UTC) -> list[Summary]:
    """Returns a summary for each group of the selected sessions.

    `by` names any of `storage.query.grouping.GROUPINGS`, and `zone` is the time zone of hours and days.
    """
    _, tallies = read_tallies(store, selection, by, zone)
    return [_summary(group, tally) for group, tally in tallies]


def trends(store: Store, selection: Selection, by: Sequence[str], zone: tzinfo = UTC) -> list[Trend]:
    """Returns the trend of all the selected sessions, and then that of each group, as in `summarise`."""
    blocks, tallies = read_tallies(store, selection, by, zone)
    overall = Tally()
    for _, tally in tallies:
        overall.merge(tally)
    return [
        Trend(_summary(group, tally), _points(tally, blocks)) for group, tally in [({}, overall), *tallies]
    ]


def _summary(group: Group, tally: Tally) -> Summary:
    def blocks(metric: str) -> list[Sums]:
        return list(tally.sums_by_block(metric).values())

    return Summary(
        group=group,
        sessions=tally.counts["sessions"],
        failed=tally.counts["failed"],
        invalid=tally.counts["invalid"],
        imported=tally.counts["imported"],
        sample=tally.counts["sample"],
        mos=ratio(blocks("mos"), lowest=1, highest=5),
        failure_pct=percentage(blocks("failure_pct")),
        startup_delay_s=ratio(blocks("startup_delay_s")),
        stall_count=count_per_session(blocks("stall_count")),
        stalled_pct=percentage(blocks("stalled_pct")),
        video_bitrate_kbps=ratio(blocks("video_bitrate_kbps")),
        mos_models=tuple(sorted(tally.mos_models)),
    )


def _points(tally: Tally, blocks: Sequence[TimeBlock]) -> list[TrendPoint | None]:
    points: list[TrendPoint | None] = [None] * len(blocks)
    scores_by_block = tally.sums_by_block("mos")
    for number, failures in tally.sums_by_block("failure_pct").items():
        block, scores = blocks[number], scores_by_block[number]
        points[number] = TrendPoint(
            at=block.since + (block.until - block.since) / 2,
            mos=scores.x / scores.n if scores.n else None,
            deviation=_standard_deviation(scores),
            scored=scores.n,
            failed=int(failures.x),
        )
    return points


def _standard_deviation(sums: Sums) -> float | None:
    if sums.n < 2:
        return None
    squared_deviations = max(sums.xx - sums.x**2 / sums.n, 0)  # Rounding can take this below 0.
    return sqrt(squared_deviations / (sums.n - 1))


def _mean_with_failures(points: Sequence[TrendPoint]) -> float:
    total = sum((point.mos or 0) * point.scored + point.failed for point in points)
    return total / sum(point.scored + point.failed for point in points)
