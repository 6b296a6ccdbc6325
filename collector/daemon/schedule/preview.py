"""Plays a config's schedule through in advance, and finds what will not work as its author hopes."""

import heapq
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise, repeat, takewhile

from collector.daemon.alerts.verdicts import LEAST_BASELINE_SESSIONS
from collector.daemon.budget import Budget, size_text
from collector.daemon.config.loading import Config
from collector.daemon.schedule.run_queue import RunQueue
from collector.daemon.schedule.scheduler import trigger_for
from collector.daemon.state_dir import home_folder
from storage.address import check_file, is_sqlite, store_name, store_url
from storage.query.times import duration_text

# A healthy session's start-up and clean-up, the browser's included.
OVERHEAD_S = 5
_HORIZON = timedelta(days=8)
_MOST_RUNS = 10_000
_CORES_A_SESSION = 2

Run = tuple[datetime, str]


@dataclass(frozen=True)
class SchedulePreview:
    store: str
    next_runs: dict[str, list[datetime]]
    warnings: list[str]


def forecast(config: Config, address: str) -> SchedulePreview:
    """As if the daemon started now. The store is neither opened nor made."""
    url, now = store_url(address), datetime.now(UTC)
    if is_sqlite(url):
        check_file(url, create=True)
    sizes = Budget(home_folder(config.probe.name, address)).sizes
    triggers = {name: trigger_for(target, now) for name, target in config.targets.items()}
    merged = heapq.merge(*(zip(trigger.runs(), repeat(name)) for name, trigger in triggers.items()))
    runs = list(islice(takewhile(lambda run: run[0] < now + _HORIZON, merged), _MOST_RUNS))
    span = runs[-1][0] - now if len(runs) == _MOST_RUNS else _HORIZON
    next_runs = {name: list(islice(trigger.runs(), 3)) for name, trigger in triggers.items()}
    warnings = [
        *_crowding(config, runs),
        *_sharing(config),
        *_over_budget(config, runs, span, sizes),
        *_weak_rules(config, runs, next_runs),
    ]
    return SchedulePreview(store_name(url), next_runs, warnings)


def _crowding(config: Config, runs: list[Run]) -> Iterator[str]:
    line, dropped = RunQueue(), Counter[str]()
    ends: list[Run] = []

    def start_waiting(now: datetime) -> None:
        while name := line.take(config.concurrency):
            heapq.heappush(ends, (now + timedelta(seconds=_cost_s(config, name)), name))

    for due, name in runs:
        while ends and ends[0][0] <= due:
            ended, finished = heapq.heappop(ends)
            line.running.remove(finished)
            start_waiting(ended)
        dropped[name] += not line.join(name)
        start_waiting(due)
    planned = Counter(name for _, name in runs)
    for name, count in (+dropped).items():
        cost_s = _cost_s(config, name)
        crowded = f"at concurrency {config.concurrency} the targets need more time than there is"
        too_long = f"a session takes about {duration_text(cost_s)}, longer than the time between its runs"
        cause = too_long if cost_s > config.targets[name].schedule.shortest_gap_s else crowded
        share = max(count / planned[name], 0.01)
        yield f"{name} does not fit: {share:.0%} of its runs would be skipped, as {cause}"


def _cost_s(config: Config, name: str) -> float:
    return config.targets[name].job.plan.seconds + OVERHEAD_S


def _sharing(config: Config) -> Iterator[str]:
    at_once, cores = min(config.concurrency, len(config.targets)), os.cpu_count() or 1
    if at_once > 1:
        short = f"; with {cores} cores, many may be invalid" * (at_once * _CORES_A_SESSION > cores)
        yield f"{at_once} sessions at once share the link, so each may score lower than it would alone{short}"


def _over_budget(config: Config, runs: list[Run], span: timedelta, sizes: Mapping[str, int]) -> Iterator[str]:
    daily = sum(sizes.get(name, 0) for _, name in runs) / (span / timedelta(days=1))
    if config.daily_budget and daily > config.daily_budget:
        yield (
            f"by their last sessions the targets need {size_text(daily)} a day, and the budget is "
            f"{size_text(config.daily_budget)}: the end of each day would go unmeasured"
        )


def _weak_rules(config: Config, runs: list[Run], next_runs: dict[str, list[datetime]]) -> Iterator[str]:
    if config.alerts.rules and not config.alerts.webhook:
        yield "there is no alerts.webhook, so alerts go only to the log and to `qoelab alerts`"
    for name in config.targets:
        times = sorted({*next_runs[name], *(due for due, which in runs if which == name)})
        gaps_s = [(later - earlier).total_seconds() for earlier, later in pairwise(times)]
        for rule in (rule for rule in config.alerts.rules if name in (rule.targets or config.targets)):
            if rule.kind == "target_quiet" and max(gaps_s) + _cost_s(config, name) > rule.for_s:
                pause = duration_text(max(gaps_s))
                yield f'{name} pauses for up to {pause}, so "{rule.title}" would fire without a fault'
            if rule.kind == "mos_drop" and rule.baseline < LEAST_BASELINE_SESSIONS * sum(gaps_s) / len(
                gaps_s
            ):
                few = f"under {LEAST_BASELINE_SESSIONS} sessions in {duration_text(rule.baseline)}"
                yield f'{name} has {few}, so "{rule.title}" would never fire: lengthen its baseline'
