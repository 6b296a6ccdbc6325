"""Runs the daemon's main thread, from start-up to shutdown.

The scheduler, the signal handlers and the supervisors all put tasks on one queue, and this thread runs them
in order. Sessions wait in the spool, a local folder, until the store writer's thread has stored them.
"""

import contextlib
import queue
import signal
import time
from functools import partial

from collector.daemon import logs
from collector.daemon.config.loading import Config, load_config
from collector.daemon.launcher import Launcher, Task
from collector.daemon.outbox import Outbox
from collector.daemon.schedule.scheduler import Scheduler
from collector.daemon.state_dir import lock, scratch_prefix, state_folder_for
from collector.daemon.store_writer import LOCK_WAIT_S, StoreWriter
from collector.daemon.worker.cleanup import remove_orphans
from collector.errors import PlanError, ProbeError
from collector.recorder.browser.programs import find_browser
from scoring.p1203 import load_model
from storage.address import store_name, store_url
from storage.errors import StoreAddressError, StoreError
from storage.session import Session
from storage.store import Store

# The timeouts of a shutdown's three steps. Their sum is under the 30 s that the service files allow.
_WORKER_STOP_TIMEOUT_S = 8  # This is longer than a worker's `GRACE_S`.
_WORKER_KILL_TIMEOUT_S = 3
_STORE_TIMEOUT_S = 6
# This replaces `_STORE_TIMEOUT_S` when `--once` ends without a signal, since no service manager is waiting.
_ONCE_STORE_TIMEOUT_S = 60
_CLOCK_CHECK_EVERY_S = 5


def measure_once(config: Config, address: str) -> tuple[list[Session], bool]:
    """Measures each target once.

    Returns the sessions that reached the store, and whether there is one for every target.
    """
    ids = Daemon(config, address, once=True).run()
    sessions = []
    with contextlib.suppress(StoreError), Store(address, lock_wait_s=LOCK_WAIT_S) as store:
        for session_id in ids:
            sessions.append(store.session(session_id))
    return sessions, len(sessions) == len(config.targets)


class Daemon:
    """Measures the config's targets on their schedules, and stores the sessions at `address`.

    SIGTERM and SIGINT stop it, and SIGHUP reloads the config. With `once=True` it measures each target once,
    and then ends.
    """

    def __init__(self, config: Config, address: str, *, once: bool = False) -> None:
        self._config = config
        self._address = address
        self._url = store_url(address)
        self._once = once
        self._state_folder = state_folder_for(config.probe.name, address)
        self._outbox = Outbox(address, config.probe.name, load_model())
        # Unlike a Queue, a SimpleQueue may be used from a signal handler.
        self._tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()
        self._stopping = False
        self._scheduler: Scheduler | None = None

    def run(self) -> list[str]:
        """Runs until it is told to stop, and returns the id of each target's last session.

        Raises:
            ProbeError: There is no browser, this probe is already running, or sessions were lost.
            StoreAddressError: The store's address can never work.
        """
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, frame: self._tasks.put(self._stop))
        signal.signal(signal.SIGHUP, lambda number, frame: self._tasks.put(self._reload))
        logs.hide_secrets(self._config, self._url)
        find_browser()  # Raises if there is none: better to fail now than in every session.
        name = self._config.probe.name
        if_locked = f"the probe {name} already runs here on this store: stop it, or set another probe.name"
        with lock(self._state_folder, if_locked):
            self._start_up()
            self._launcher = Launcher(self._config, self._state_folder, self._outbox, self._tasks.put)
            self._store_writer = StoreWriter(
                self._address, self._state_folder, self._launcher, self._outbox, once=self._once
            )
            try:
                self._run_main_loop()
            finally:
                self._shut_down()
        if lost := self._outbox.in_memory_count:
            raise ProbeError(f"{lost} sessions are lost: neither the store nor the disk had room")
        return list(self._launcher.latest_ids.values())

    def _start_up(self) -> None:
        """Checks the store's address, and cleans up after an earlier run that was killed."""
        try:
            Store(self._address, create=True, lock_wait_s=LOCK_WAIT_S).close()
        except StoreAddressError:
            raise
        except StoreError:
            pass  # The store may come back, and sessions wait in the spool until then.
        remove_orphans(scratch_prefix(self._state_folder))
        self._outbox.spool.remove_abandoned_drafts()
        probe, store = self._config.probe.name, store_name(self._url)
        message = f"probe {probe} measures {', '.join(self._config.targets)} into {store}"
        logs.info("started", message, probe=probe, store=store)
        for folder in self._outbox.spool.folders_of_other_stores():
            message = f"sessions for another store wait in {folder}: import its files, then delete it"
            logs.warning("stray_spool", message)

    def _run_main_loop(self) -> None:
        launcher = self._launcher
        if self._once:
            for name in self._config.targets:
                launcher.enqueue(name)
        else:
            self._scheduler = Scheduler(lambda name: self._tasks.put(partial(launcher.enqueue, name)))
            self._scheduler.set_config(self._config)
        while not self._stopping:
            launcher.start_queued_runs()
            if self._once and launcher.is_idle:
                return
            self._run_next_task(timeout_s=_CLOCK_CHECK_EVERY_S)
            if self._scheduler and (jump_s := self._scheduler.restart_if_clock_jumped(self._config)):
                logs.warning("clock_set", f"the clock jumped by {jump_s:+.0f} s, so the schedule starts anew")

    def _run_next_task(self, timeout_s: float) -> None:
        """Waits for one task and runs it. If it finished a session, the store writer is woken."""
        finished_before = self._launcher.finished_count
        with contextlib.suppress(queue.Empty):
            task = self._tasks.get(timeout=max(timeout_s, 0))
            task()
        if self._launcher.finished_count != finished_before:
            self._store_writer.wake()

    def _stop(self) -> None:
        self._stopping = True

    def _reload(self) -> None:
        if self._scheduler is None:  # The daemon runs with `once=True`, or is shutting down.
            return
        try:
            config = load_config(self._config.file)
            if config.probe.name != self._config.probe.name:
                raise PlanError("a new probe.name needs a restart")
        except Exception as error:  # Whatever is wrong with the new config, the old one still works.
            logs.error(
                "reload_failed", f"the old config stays: {error}", trace=not isinstance(error, PlanError)
            )
            return
        logs.hide_secrets(config, self._url)
        self._config = config
        self._launcher.set_config(config)
        self._scheduler.set_config(config)
        self._store_writer.wake()
        logs.info("reloaded", f"the config is reloaded, with the targets {', '.join(config.targets)}")

    def _shut_down(self) -> None:
        """Stops the scheduler, then the workers, and lets the store writer store what it can."""
        if self._scheduler:
            self._scheduler.close()
            self._scheduler = None
        for supervisor in self._launcher.supervisors.values():
            supervisor.stop()
        self._wait_for_workers(_WORKER_STOP_TIMEOUT_S)
        for supervisor in self._launcher.supervisors.values():
            supervisor.kill()
        self._wait_for_workers(_WORKER_KILL_TIMEOUT_S)
        self._store_writer.finish(_STORE_TIMEOUT_S if self._stopping else _ONCE_STORE_TIMEOUT_S)

        spooled = self._outbox.waiting_count - self._outbox.in_memory_count
        message = "stopped"
        if spooled:
            message += f"; sessions that wait in {self._outbox.spool.folder}: {spooled}"
        logs.info("stopped", message, spooled=spooled)

    def _wait_for_workers(self, timeout_s: float) -> None:
        until = time.monotonic() + timeout_s
        while self._launcher.supervisors and time.monotonic() < until:
            self._run_next_task(until - time.monotonic())
