"""Starts the sessions that are due, as far as concurrency and the budget allow."""

import threading
import time
from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path

from collector.daemon import logs
from collector.daemon.budget import Budget, downloaded_bytes, size_text
from collector.daemon.config.loading import Config, Target
from collector.daemon.outbox import Outbox
from collector.daemon.schedule.run_queue import RunQueue
from collector.daemon.state_dir import scratch_prefix
from collector.daemon.worker.supervisor import Supervisor, WorkerResult
from scoring.warning.model import HORIZON_S

Task = Callable[[], None]


class Launcher:
    """Only the daemon's main thread calls it. A session's thread reports through `later`."""

    def __init__(self, config: Config, home: Path, outbox: Outbox, later: Callable[[Task], None]) -> None:
        self.config = config
        self.children: dict[str, Supervisor] = {}
        self.skipped: dict[str, str] = {}
        self.finished = 0
        self.latest_ids: dict[str, str] = {}
        self._home = home
        self._outbox = outbox
        self._later = later
        self._line = RunQueue()
        self._budget = Budget(home)
        self._added_at = dict.fromkeys(config.targets, time.monotonic())

    @property
    def is_idle(self) -> bool:
        return not (self.children or self._line.waiting)

    def running_s(self) -> dict[str, float]:
        """For how long each target has been in the config."""
        return {name: time.monotonic() - added_at for name, added_at in self._added_at.items()}

    def used_today(self) -> int:
        return self._budget.used(self._today())

    def follow(self, config: Config) -> None:
        """Sessions under way finish as they were planned."""
        self._added_at = {name: self._added_at.get(name, time.monotonic()) for name in config.targets}
        self._line.waiting = [name for name in self._line.waiting if name in config.targets]
        self.config = config

    def due(self, name: str) -> None:
        if name in self.config.targets and not self._line.join(name):
            message = f"{name}: a run is skipped, because the previous one still waits for its turn"
            logs.warning("run_skipped", message, target=name)

    def start_waiting(self) -> None:
        while name := self._line.take(self.config.concurrency):
            if obstacle := self._obstacle(name):
                if self.skipped.get(name) != obstacle:
                    logs.warning("runs_held", f"{name}: runs are skipped while {obstacle}", target=name)
                self.skipped[name] = obstacle
                self._line.running.remove(name)
            else:
                self.skipped.pop(name, None)
                self._start(self.config.targets[name])

    def _obstacle(self, name: str) -> str | None:
        if not self._budget.allows(name, self._today(), self.config.daily_budget):
            return f"the daily budget of {size_text(self.config.daily_budget or 0)} has no room for it"
        return "neither the store nor the disk has room for more sessions" if self._outbox.is_full else None

    def _start(self, target: Target) -> None:
        day = self._today()
        charged = self._budget.charge(target.name, day)
        child = Supervisor(target.job, target.deadline_s, self._outbox.spool, scratch_prefix(self._home))
        self.children[target.name] = child

        def warn(chance: float) -> None:
            message = (
                f"{target.name}: {chance:.0%} chance of a stall or a drop in quality within {HORIZON_S} s"
            )
            logs.warning("early_warning", message, target=target.name, chance=chance)

        def supervise() -> None:
            outcome = WorkerResult(None)
            try:
                outcome = child.run(warn)
                if child.crash:
                    logs.error("crash", f"{target.name}: {child.crash}", target=target.name)
            except Exception:  # its place must become free whatever happened
                logs.error("bug", f"{target.name}: a session failed unexpectedly", trace=True)
            self._later(lambda: self._finish(target.name, outcome, charged * (day == self._today())))

        logs.info("session_started", f"{target.name}: measuring", target=target.name)
        threading.Thread(target=supervise, name=target.name, daemon=True).start()

    def _finish(self, name: str, outcome: WorkerResult, charged: int) -> None:
        child = self.children.pop(name)
        self._line.running.remove(name)
        self.finished += 1
        whole = outcome.recording if outcome.whole else None
        size = downloaded_bytes(whole) if whole else max(child.downloaded_bytes, charged)
        self._budget.settle(name, self._today(), charged, size)
        if outcome.recording is None:
            logs.info("session_abandoned", f"{name}: stopped unfinished, so not stored", target=name)
            return
        self.latest_ids[name] = outcome.recording.id
        if not outcome.spooled:
            self._outbox.add(outcome.recording)
        logs.info("session_finished", f"{name}: finished", target=name, session=outcome.recording.id)

    def _today(self) -> date:
        return datetime.now(self.config.timezone).date()
