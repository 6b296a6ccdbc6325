"""Does all of the daemon's work on the store on one thread, so that no measurement waits for it.

Finished sessions wait in the spool, a local folder, until this thread stores them.
"""

import math
import socket
import threading
import time
import uuid
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from collector.daemon import logs
from collector.daemon.alerts.evaluation import (
    DaemonState,
    check_quiet_rules,
    check_session_rules,
    clear_obsolete_alerts,
)
from collector.daemon.alerts.outage import StoreAwayAlerts
from collector.daemon.alerts.webhook import Webhook
from collector.daemon.config.loading import Config
from collector.daemon.launcher import Launcher
from collector.daemon.outbox import Outbox
from storage.errors import StoreError
from storage.fleet.heartbeats import write_heartbeat
from storage.fleet.records import Heartbeat
from storage.fleet.retention import drop_old
from storage.session import Session
from storage.store import Store

# The daemon waits only briefly for a locked store, since it can spool and try again.
LOCK_WAIT_S = 3
# One cycle spends at most this long on storing sessions, and as long again on posting alerts.
_MAX_STEP_S = 10
_MAX_RETRY_PAUSE_S = 30
_RETENTION_EVERY_S = 3600
# While a video plays, the thread sleeps three times as long as it works, and so takes a quarter of one core.
_REST_PER_WORK = 3


class StoreWriter:
    """Moves spooled sessions into the store on a background thread, which starts at once.

    The thread works in cycles. Each stores the waiting sessions, sends a heartbeat, checks the alert rules,
    posts alerts and applies retention. A cycle starts when a heartbeat is due, or when `wake` is called.
    With `once=True` it sends no heartbeats, and skips the rules on quiet targets and probes.
    """

    def __init__(
        self, address: str, state_folder: Path, launcher: Launcher, outbox: Outbox, *, once: bool
    ) -> None:
        self._address = address
        self._launcher = launcher
        self._outbox = outbox
        self._once = once
        self._next_retention_at = time.monotonic()

        self._webhook = Webhook(once=once)
        self._store_away_alerts = StoreAwayAlerts(state_folder, self._webhook)
        self._obsolete_alerts_cleared_for: Config | None = None

        self._run_id = uuid.uuid4().hex
        self._started_at = datetime.now(UTC)
        self._has_sent_heartbeat = False
        self._name_in_use = logs.OngoingProblem("name_in_use")

        self._store_away = logs.OngoingProblem("store_away", "store_back", "the store is back")
        self._is_reachable: bool | None = None
        self._reachability_changed_at = time.monotonic()

        self._wake = threading.Event()
        self._finishing = False
        self._thread = threading.Thread(target=self._run, name="store-writer", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """Starts the next cycle without waiting for its time."""
        self._wake.set()

    def finish(self, timeout_s: float) -> None:
        """Waits up to `timeout_s` for the thread to store what is left. The rest stays in the spool."""
        self._finishing = True
        self._wake.set()
        self._thread.join(timeout_s)
        self._outbox.move_memory_to_spool()

    def _run(self) -> None:
        while True:
            self._wake.clear()
            finishing = self._finishing
            pause_s = self._launcher.config.probe.heartbeat
            try:
                pause_s = min(pause_s, self._try_cycle(finishing=finishing))
            except Exception:  # The next cycle may go better, and sessions must go on being stored.
                logs.error("bug", "storing failed unexpectedly", trace=True)
            if finishing and pause_s > 0:  # A pause of 0 means that work is left.
                return
            self._wake.wait(pause_s)

    def _try_cycle(self, *, finishing: bool) -> float:
        """Runs a cycle if the store answers, and returns the most seconds to wait before the next."""
        self._outbox.move_memory_to_spool()
        attempted_at = time.monotonic()
        try:
            # Each cycle connects anew. A fleet that kept its connections open would use up the server's.
            with Store(self._address, create=True, lock_wait_s=LOCK_WAIT_S) as store:
                work_is_left = self._cycle(store, finishing=finishing)
        except StoreError as error:
            away_s = self._record_reachability(False, since=attempted_at)
            self._store_away.report(f"{error}. Sessions wait in {self._outbox.spool.folder}")
            self._store_away_alerts.on_store_away(self._launcher.config, away_s, str(error))
            return min(1 + away_s / 2, _MAX_RETRY_PAUSE_S)
        return 0 if work_is_left else math.inf

    def _cycle(self, store: Store, *, finishing: bool) -> bool:
        """Runs one cycle, and returns whether any work is left."""
        config = self._launcher.config
        if finishing:  # Report the stop first, because the daemon may exit before a backlog is stored.
            self._send_heartbeat(store, stopped=True)
        has_backlog = self._store_sessions(store, time.monotonic() + min(_MAX_STEP_S, config.probe.heartbeat))
        self._send_heartbeat(store, stopped=finishing)
        connected_s = self._record_reachability(True, since=time.monotonic())
        self._store_away.resolve()
        self._store_away_alerts.on_store_reached(store)
        if has_backlog:  # Skip the alert rules, since targets look quiet while their sessions still wait.
            return True
        if not self._once:
            self._check_alerts(store, config, connected_s)
        self._webhook.post_pending(store, config, time.monotonic() + _MAX_STEP_S)
        return self._apply_retention(store, config)

    def _store_sessions(self, store: Store, until: float) -> bool:
        """Stores sessions up to `until` on the monotonic clock, and returns whether any may be left."""

        def on_stored(session: Session) -> None:
            _log_session(session)
            check_session_rules(store, self._launcher.config, session)

        cpu_before_s = time.thread_time()
        for _ in self._outbox.deliver(store, on_stored):
            if time.monotonic() > until:
                return True
            if self._launcher.supervisors:
                time.sleep(_REST_PER_WORK * (time.thread_time() - cpu_before_s))
            cpu_before_s = time.thread_time()
        return False

    def _send_heartbeat(self, store: Store, *, stopped: bool) -> None:
        """Writes this probe's heartbeat, and warns if another daemon has written one under its name."""
        if self._once:
            return
        probe = self._launcher.config.probe
        heartbeat = Heartbeat(
            probe=probe.name,
            tags=probe.tags,
            host=socket.gethostname(),
            version=version("qoelab"),
            run_id=self._run_id,
            started_at=self._started_at,
            seen_at=self._started_at,  # The store replaces this with its own time.
            every_s=probe.heartbeat,
            stopped=stopped,
            spooled=self._outbox.waiting_count,
            used_today_bytes=self._launcher.used_today_bytes(),
        )
        previous = write_heartbeat(store, heartbeat)
        if previous and previous.run_id != self._run_id and self._has_sent_heartbeat:
            self._name_in_use.report(
                f"a daemon on {previous.host} is also named {probe.name}: give each its own probe.name"
            )
        self._has_sent_heartbeat = True

    def _check_alerts(self, store: Store, config: Config, connected_s: float) -> None:
        # Obsolete alerts are cleared only once for each config. Otherwise two daemons with the same name and
        # different rules would keep clearing each other's alerts.
        if self._obsolete_alerts_cleared_for is not config:
            clear_obsolete_alerts(store, config)
            self._obsolete_alerts_cleared_for = config
        state = DaemonState(self._launcher.time_in_config_s(), connected_s, dict(self._launcher.skip_reasons))
        check_quiet_rules(store, config, state)

    def _apply_retention(self, store: Store, config: Config) -> bool:
        """Drops one batch of what is too old, and returns whether there may be more."""
        if time.monotonic() < self._next_retention_at:
            return False
        for part, days in config.retention.days_by_part().items():
            if dropped := drop_old(store, config.probe.name, part, days):
                what = "sessions' details" if part == "details" else part
                logs.info("retention", f"dropped {dropped} {what} older than {days} days", dropped=dropped)
                return True
        self._next_retention_at = time.monotonic() + _RETENTION_EVERY_S
        return False

    def _record_reachability(self, is_reachable: bool, *, since: float) -> float:
        """Records whether the store answered, and returns the seconds since that last changed."""
        if is_reachable != self._is_reachable:
            self._is_reachable = is_reachable
            self._reachability_changed_at = since
        return time.monotonic() - self._reachability_changed_at


def _log_session(session: Session) -> None:
    if session.mos is None:
        result = f"{session.status}: {session.failure_reason or session.unknown.get('mos')}"
    else:
        result = (
            f"MOS {session.mos:.2f}, start-up {session.startup_delay_s:.1f} s, stalls {session.stall_count}"
        )
    log = logs.info if session.status == "ok" else logs.warning
    log(
        "session_stored",
        f"{session.target}: {result} (session {session.id[:8]})",
        target=session.target,
        session=session.id,
        status=session.status,
        mos=session.mos,
        failure_reason=session.failure_reason,
    )
