"""The daemon from start to end. Timers, signals and sessions all queue their news for one thread."""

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
from collector.daemon.state_dir import home_folder, occupied, scratch_prefix
from collector.daemon.store_writer import LOCK_WAIT_S, StoreWriter
from collector.daemon.worker.cleanup import remove_orphans
from collector.errors import PlanError, ProbeError
from collector.recorder.browser.programs import find_browser
from scoring.p1203 import load_model
from storage.address import store_name, store_url
from storage.errors import StoreAddressError, StoreError
from storage.session import Session
from storage.store import Store

# Together under the 30 s that the service files allow. The first is more than a worker's grace.
_CHILDREN_PATIENCE_S = 8
_STORE_PATIENCE_S = 6
_ROUND_STORE_PATIENCE_S = 60


def measure_once(config: Config, address: str) -> tuple[list[Session], bool]:
    """This round's sessions that reached the store, and whether that is one for every target."""
    ids = Daemon(config, address, once=True).run()
    sessions = []
    with contextlib.suppress(StoreError), Store(address, lock_wait_s=LOCK_WAIT_S) as store:
        for session_id in ids:
            sessions.append(store.session(session_id))
    return sessions, len(sessions) == len(config.targets)


class Daemon:
    def __init__(self, config: Config, address: str, *, once: bool = False) -> None:
        self._address, self._url = address, store_url(address)
        self._once = once
        self._home = home_folder(config.probe.name, address)
        self._outbox = Outbox(address, config.probe.name, load_model())
        self._tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()  # a signal handler may add to this kind
        self._config = config
        self._stopping = False
        self._timetable: Scheduler | None = None

    def run(self) -> list[str]:
        """Until it is told to stop. Returns the id of each target's last session."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, frame: self._tasks.put(self._stop))
        signal.signal(signal.SIGHUP, lambda number, frame: self._tasks.put(self._reload))
        logs.hide_secrets(self._config, self._url)
        find_browser()
        name = self._config.probe.name
        refusal = f"the probe {name} already runs here on this store: stop it, or set another probe.name"
        with occupied(self._home, refusal):
            self._prepare()
            self._launcher = launcher = Launcher(self._config, self._home, self._outbox, self._tasks.put)
            self._courier = StoreWriter(
                self._address, self._home, launcher, self._outbox, lasting=not self._once
            )
            try:
                self._serve()
            finally:
                self._end()
        if self._outbox.held:
            raise ProbeError(
                f"{self._outbox.held} sessions are lost: neither the store nor the disk had room"
            )
        return list(launcher.latest_ids.values())

    def _prepare(self) -> None:
        """An address that can never work is refused now. A store that is only away is waited for."""
        try:
            Store(self._address, create=True, lock_wait_s=LOCK_WAIT_S).close()
        except StoreAddressError:
            raise
        except StoreError:
            pass
        remove_orphans(scratch_prefix(self._home))
        self._outbox.spool.sweep()
        probe, targets, store = self._config.probe.name, list(self._config.targets), store_name(self._url)
        logs.info(
            "started", f"probe {probe} measures {', '.join(targets)} into {store}", probe=probe, store=store
        )
        for folder in self._outbox.spool.strays():
            message = f"sessions for another store wait in {folder}: import its files, then delete it"
            logs.warning("stray_spool", message)

    def _serve(self) -> None:
        launcher = self._launcher
        if self._once:
            for name in self._config.targets:
                launcher.due(name)
        else:
            self._timetable = Scheduler(lambda name: self._tasks.put(partial(launcher.due, name)))
            self._timetable.follow(self._config)
        while not self._stopping:
            launcher.start_waiting()
            if self._once and launcher.is_idle:
                return
            self._do_a_task(timeout_s=5)
            if self._timetable and (step_s := self._timetable.keep_time(self._config)):
                logs.warning("clock_set", f"the clock jumped by {step_s:+.0f} s, so the schedule starts anew")

    def _do_a_task(self, timeout_s: float) -> None:
        finished = self._launcher.finished
        with contextlib.suppress(queue.Empty):
            self._tasks.get(timeout=max(timeout_s, 0))()
        if self._launcher.finished != finished:
            self._courier.wake()

    def _stop(self) -> None:
        self._stopping = True

    def _reload(self) -> None:
        if self._timetable is None:
            return
        try:
            config = load_config(self._config.file)
            if config.probe.name != self._config.probe.name:
                raise PlanError("a new probe.name needs a restart")
        except Exception as error:  # whatever is wrong with it, the old one still works
            logs.error(
                "reload_failed", f"the old config stays: {error}", trace=not isinstance(error, PlanError)
            )
            return
        logs.hide_secrets(config, self._url)
        self._config = config
        self._launcher.follow(config)
        self._timetable.follow(config)
        self._courier.wake()
        logs.info("reloaded", f"the config is reloaded, with the targets {', '.join(config.targets)}")

    def _end(self) -> None:
        if self._timetable:
            self._timetable.close()
            self._timetable = None
        children = self._launcher.children
        for child in children.values():
            child.stop()
        self._await_children(_CHILDREN_PATIENCE_S)
        for child in children.values():
            child.kill()
        self._await_children(3)
        self._courier.finish(_STORE_PATIENCE_S if self._stopping else _ROUND_STORE_PATIENCE_S)
        waiting = self._outbox.waiting - self._outbox.held
        left = f"; sessions that wait in {self._outbox.spool.folder}: {waiting}" * bool(waiting)
        logs.info("stopped", f"stopped{left}", spooled=waiting)

    def _await_children(self, patience_s: float) -> None:
        until = time.monotonic() + patience_s
        while self._launcher.children and time.monotonic() < until:
            self._do_a_task(until - time.monotonic())
