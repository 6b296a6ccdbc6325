"""A target's schedule, and the APScheduler trigger that follows it."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger

from collector.daemon.schedule.cron import Cron
from storage.query.times import duration_text

_MOMENT = timedelta(microseconds=1)


@dataclass(frozen=True)
class Schedule:
    """One of `every_s` and `cron` is set."""

    every_s: float | None
    cron: Cron | None
    zone: ZoneInfo
    jitter_s: float = 0.0

    @property
    def shortest_gap_s(self) -> float:
        return self.cron.shortest_gap_s if self.cron else self.every_s or 0

    def __str__(self) -> str:
        return f"cron {self.cron.text}" if self.cron else f"every {duration_text(self.every_s or 0)}"


class Trigger(BaseTrigger):  # type: ignore[misc]
    """An interval's first run is at `start`.

    APScheduler's own jitter adds up from run to run. Here each slot has its delay, drawn from `seed`, so
    that the rate holds and a restart repeats no run of a cron line.
    """

    def __init__(self, schedule: Schedule, start: datetime, seed: str) -> None:
        self.schedule = schedule
        self._start = start
        self._seed = seed

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        """Runs that were missed, as by a machine that slept, are not made up."""
        return self._after(max(previous_fire_time, now) if previous_fire_time else self._start - _MOMENT)

    def runs(self) -> Iterator[datetime]:
        run = self._start - _MOMENT
        while True:
            yield (run := self._after(run))

    def _after(self, moment: datetime) -> datetime:
        jitter = timedelta(seconds=self.schedule.jitter_s)
        slot = moment - jitter
        while True:
            slot = self._slot_after(slot)
            run = slot + jitter * random.Random(f"{self._seed} {slot.timestamp()}").random()
            if run > moment:
                return run

    def _slot_after(self, moment: datetime) -> datetime:
        if self.schedule.cron:
            return self.schedule.cron.after(moment, self.schedule.zone)
        every = timedelta(seconds=self.schedule.every_s or 0)
        return self._start + every * max((moment - self._start) // every + 1, 0)
