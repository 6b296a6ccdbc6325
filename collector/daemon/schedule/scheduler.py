"""Says when a target is due. APScheduler cannot end a job, so its jobs do no more than that."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

from apscheduler.schedulers.background import BackgroundScheduler

from collector.daemon.config.loading import Config, Target
from collector.daemon.schedule.trigger import Trigger

_CLOCK_STEP_S = 30


def trigger_for(target: Target, start: datetime) -> Trigger:
    return Trigger(target.schedule, start, f"{target.job.plan.probe} {target.name}")


class Scheduler:
    def __init__(self, on_due: Callable[[str], None]) -> None:
        self._on_due = on_due
        self._clock_s = _clock_s()
        self._scheduler = BackgroundScheduler(
            timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None}
        )
        self._scheduler.start()

    def follow(self, config: Config) -> None:
        """A target whose schedule is as it was keeps its rhythm."""
        for job in self._scheduler.get_jobs():
            if job.id not in config.targets or job.trigger.schedule != config.targets[job.id].schedule:
                job.remove()
        now = datetime.now(UTC)
        for name, target in config.targets.items():
            if not self._scheduler.get_job(name):
                self._scheduler.add_job(self._on_due, trigger_for(target, now), [name], id=name)

    def keep_time(self, config: Config) -> float:
        """Starts anew where the clock was set, and returns by how much. One set back would pause all runs."""
        before_s, self._clock_s = self._clock_s, _clock_s()
        if abs(self._clock_s - before_s) < _CLOCK_STEP_S:
            return 0.0
        self._scheduler.remove_all_jobs()
        self.follow(config)
        return self._clock_s - before_s

    def close(self) -> None:
        self._scheduler.shutdown()


def _clock_s() -> float:
    return time.time() - time.monotonic()
