"""Defines a target's schedule, and the APScheduler trigger that follows it."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger

from collector.daemon.schedule.cron import Cron
from storage.query.times import format_duration

_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Schedule:
    """When a target runs: either every `every_s` seconds, or by a `cron` line in the time zone `zone`.

    Each run is delayed by a random time of up to `jitter_s`.
    """

    every_s: float | None
    cron: Cron | None
    zone: ZoneInfo
    jitter_s: float = 0.0

    @property
    def shortest_gap_s(self) -> float:
        """Returns the shortest time between two runs, before jitter."""
        if self.cron:
            return self.cron.shortest_gap_s
        return self.every_s or 0

    def __str__(self) -> str:
        return f"cron {self.cron.text}" if self.cron else f"every {format_duration(self.every_s or 0)}"


class Trigger(BaseTrigger):  # type: ignore[misc]
    """Tells APScheduler the times of a schedule's runs, from `start` on.

    A slot is a time that the schedule names; an interval's first slot is `start`. Each slot's run comes after
    a random delay that depends only on `seed` and the slot's time. So the delays do not add up from run to
    run, as APScheduler's own jitter does. And after a restart a cron slot gets the same delay again, so a
    slot that has already run is not repeated.
    """

    def __init__(self, schedule: Schedule, start: datetime, seed: str) -> None:
        self.schedule = schedule
        self._start = start
        self._seed = seed

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        """Returns the next run. Runs that were missed, as by a machine that slept, are not made up."""
        if previous_fire_time is None:
            return self._run_after(self._start - _MICROSECOND)
        return self._run_after(max(previous_fire_time, now))

    def runs(self) -> Iterator[datetime]:
        """Yields the time of every run, without end."""
        run = self._start - _MICROSECOND
        while True:
            run = self._run_after(run)
            yield run

    def _run_after(self, moment: datetime) -> datetime:
        jitter = timedelta(seconds=self.schedule.jitter_s)
        slot = moment - jitter  # A slot that has passed may still have its run ahead.
        while True:
            slot = self._slot_after(slot)
            run = slot + jitter * random.Random(f"{self._seed} {slot.timestamp()}").random()
            if run > moment:
                return run

    def _slot_after(self, moment: datetime) -> datetime:
        if self.schedule.cron:
            return self.schedule.cron.next_run(moment, self.schedule.zone)
        every = timedelta(seconds=self.schedule.every_s or 0)
        slots_passed = max((moment - self._start) // every + 1, 0)
        return self._start + every * slots_passed
