"""The daemon's dealings with the store, on a thread of their own, so that no measurement waits for it."""

import socket
import threading
import time
import uuid
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from collector.daemon import logs
from collector.daemon.alerts.outage import StoreAwayAlert
from collector.daemon.alerts.review import Situation, clear_orphans, judge_session, judge_silence
from collector.daemon.alerts.webhook import Webhook
from collector.daemon.config.loading import Config
from collector.daemon.launcher import Launcher
from collector.daemon.outbox import Outbox
from storage.errors import StoreError
from storage.fleet.heartbeats import beat
from storage.fleet.records import Heartbeat
from storage.fleet.retention import drop_old
from storage.session import Session
from storage.store import Store

LOCK_WAIT_S = 3
_TURN_S = 10
_LONGEST_RETRY_S = 30
_RETENTION_EVERY_S = 3600
# While a video plays, a backlog gets a quarter of one core.
_REST_PER_WORK = 3


class StoreWriter:
    """One that is not `lasting` serves a single round: it sends no heartbeat, and judges no silence."""

    def __init__(
        self,
        address: str,
        home: Path,
        launcher: Launcher,
        outbox: Outbox,
        *,
        lasting: bool,
    ) -> None:
        self._address = address
        self._launcher = launcher
        self._outbox = outbox
        self._lasting = lasting
        self._tidied_for: Config | None = None
        self._webhook = Webhook(lasting=lasting)
        self._outage = StoreAwayAlert(home, self._webhook)
        self._run_id, self._started_at = uuid.uuid4().hex, datetime.now(UTC)
        self._has_beaten = False
        self._away = logs.Lasting("store_away", "store_back", "the store is back")
        self._twin = logs.Lasting("name_in_use")
        self._reached: bool | None = None
        self._reached_changed_at = self._retention_at = time.monotonic()
        self._wake, self._ending = threading.Event(), False
        self._thread = threading.Thread(target=self._work, name="courier", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def finish(self, patience_s: float) -> None:
        """One last turn. What it does not store waits in the spool."""
        self._ending = True
        self._wake.set()
        self._thread.join(patience_s)
        self._outbox.spool_held()

    def _work(self) -> None:
        while True:
            self._wake.clear()
            last = self._ending
            pause_s = self._launcher.config.probe.heartbeat
            try:
                pause_s = min(pause_s, self._try_a_turn(last=last))
            except Exception:  # the next turn may go better, and sessions must go on being stored
                logs.error("bug", "storing failed unexpectedly", trace=True)
            if last and pause_s:
                return
            self._wake.wait(pause_s)

    def _try_a_turn(self, *, last: bool) -> float:
        """Returns the longest pause before the next."""
        self._outbox.spool_held()
        began = time.monotonic()
        try:
            # A connection for each turn: a fleet that kept them open would use up the server's.
            with Store(self._address, create=True, lock_wait_s=LOCK_WAIT_S) as store:
                return 0 if self._turn(store, last=last) else float("inf")
        except StoreError as error:
            away_s = self._note_reached(False, began)
            self._away.report(f"{error}. Sessions wait in {self._outbox.spool.folder}")
            self._outage.goes_on(self._launcher.config, away_s, str(error))
            return min(1 + away_s / 2, _LONGEST_RETRY_S)

    def _turn(self, store: Store, *, last: bool) -> bool:
        """Whether work is left."""
        config = self._launcher.config
        if last:  # first, because there may be no time for all of a backlog
            self._beat(store, stopped=True)
        behind = self._deliver(store, time.monotonic() + min(_TURN_S, config.probe.heartbeat))
        self._beat(store, stopped=last)
        connected_s = self._note_reached(True, time.monotonic())
        self._away.over()
        self._outage.is_over(store)
        if behind:  # targets would look quiet
            return True
        if self._lasting:
            if self._tidied_for is not config:  # only once, or two daemons of one name would never agree
                clear_orphans(store, config)
                self._tidied_for = config
            skipped = dict(self._launcher.skipped)
            judge_silence(store, config, Situation(self._launcher.running_s(), connected_s, skipped))
        self._webhook.post_pending(store, config, time.monotonic() + _TURN_S)
        return self._apply_retention(store, config)

    def _apply_retention(self, store: Store, config: Config) -> bool:
        """Drops one batch of what is too old, and returns whether there may be more."""
        if time.monotonic() < self._retention_at:
            return False
        for part, days in config.retention.days_by_part().items():
            if dropped := drop_old(store, config.probe.name, part, days):
                what = "sessions' details" if part == "details" else part
                logs.info("retention", f"dropped {dropped} {what} older than {days} days", dropped=dropped)
                return True
        self._retention_at = time.monotonic() + _RETENTION_EVERY_S
        return False

    def _deliver(self, store: Store, until: float) -> bool:
        """Stores sessions up to `until` on the monotonic clock, and returns whether any may be left."""

        def on_stored(session: Session) -> None:
            _log_session(session)
            judge_session(store, self._launcher.config, session)

        began = time.thread_time()
        for _ in self._outbox.deliver(store, on_stored):
            if time.monotonic() > until:
                return True
            if self._launcher.children:
                time.sleep(_REST_PER_WORK * (time.thread_time() - began))
            began = time.thread_time()
        return False

    def _beat(self, store: Store, *, stopped: bool) -> None:
        if not self._lasting:
            return
        probe = self._launcher.config.probe
        heartbeat = Heartbeat(
            probe=probe.name,
            tags=probe.tags,
            host=socket.gethostname(),
            version=version("qoelab"),
            run_id=self._run_id,
            started_at=self._started_at,
            seen_at=self._started_at,
            every_s=probe.heartbeat,
            stopped=stopped,
            spooled=self._outbox.waiting,
            used_today_bytes=self._launcher.used_today(),
        )
        before = beat(store, heartbeat)
        if before and before.run_id != self._run_id and self._has_beaten:
            self._twin.report(
                f"a daemon on {before.host} is also named {probe.name}: give each its own probe.name"
            )
        self._has_beaten = True

    def _note_reached(self, reached: bool, since: float) -> float:
        """Records whether the store answered, and returns the seconds since that last changed."""
        if reached != self._reached:
            self._reached, self._reached_changed_at = reached, since
        return time.monotonic() - self._reached_changed_at


def _log_session(session: Session) -> None:
    if session.mos is None:
        result = f"{session.status}: {session.failure_reason or session.unknown.get('mos')}"
    else:
        result = (
            f"MOS {session.mos:.2f}, start-up {session.startup_delay_s:.1f} s, stalls {session.stall_count}"
        )
    (logs.info if session.status == "ok" else logs.warning)(
        "session_stored",
        f"{session.target}: {result} (session {session.id[:8]})",
        target=session.target,
        session=session.id,
        status=session.status,
        mos=session.mos,
        failure_reason=session.failure_reason,
    )
