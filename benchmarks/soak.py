"""Checks that a daemon loses and leaks nothing over 200 short sessions, with a fault in every fifth.

    python -m benchmarks.soak [SESSIONS]

A second daemon shares the machine, the store and its spool, and must take none of the first one's sessions.
The baseline is the same process after its first round of faults.
"""

import contextlib
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from statistics import linear_regression, median
from typing import NamedTuple

import psutil
import psycopg

from benchmarks.testbed.cases import page
from benchmarks.testbed.clips import HIGH
from benchmarks.testbed.daemon import DaemonProcess, run_daemon
from benchmarks.testbed.disk import Disk, small_disk
from benchmarks.testbed.packaging import package
from benchmarks.testbed.postgres import Postgres, postgres
from benchmarks.testbed.relay import Relay, relay
from benchmarks.testbed.run import find_leftovers
from benchmarks.testbed.site import Site, reply, site
from collector.daemon.ingest import derive_safely
from collector.lab.server import FileHandler
from scoring.p1203 import load_model
from storage.session import Session
from storage.store import Store

_CONFIG = """
[probe]
name = "first"
heartbeat = "5s"
[[targets]]
name = "soak"
url = "{url}"
every = "2s"
seconds = 2
timeout = 5
deadline = 20
display = "640x360"
[[alerts.rules]]
kind = "failure_rate"
above_pct = 10
sessions = 3
[[alerts.rules]]
kind = "mos_drop"
by = 0.5
"""
# It tries the spool every second, and its own sessions fail at once.
_SECOND_CONFIG = """
[probe]
name = "second"
heartbeat = "1s"
[[targets]]
name = "missing"
url = "{url}"
every = "1m"
display = "640x360"
[[alerts.rules]]
kind = "store_away"
for = "10s"
"""
_FAULT_EVERY = 5
Fault = Callable[[], contextlib.AbstractContextManager[None]]


class Usage(NamedTuple):
    """Holds what the daemon's process uses at one moment."""

    memory_mb: float
    descriptors: int
    threads: int


def make_faults(
    daemon: DaemonProcess, served: Site, disk: Disk, server: Postgres, link: Relay, store: str
) -> dict[str, Fault]:
    """Returns the faults by name, each as a context manager that applies it and then undoes it."""

    def signalled(number: int, *roles: str) -> Fault:
        def send() -> contextlib.AbstractContextManager[None]:
            for process in [process for role in roles for process in daemon.find(role)]:
                process.send_signal(number)
            return contextlib.nullcontext()

        return send

    def between(begin: Callable[[], object], end: Callable[[], object]) -> Fault:
        @contextlib.contextmanager
        def apply() -> Iterator[None]:
            begin()
            yield
            end()

        return apply

    @contextlib.contextmanager
    def locked() -> Iterator[None]:
        with psycopg.connect(store) as connection:
            connection.execute("LOCK TABLE sessions")
            yield

    @contextlib.contextmanager
    def silent() -> Iterator[None]:
        """Silences the database until the daemon has reported it."""
        reported = len(daemon.events("store_away"))
        link.is_silent = True
        yield
        until = time.monotonic() + 60
        while len(daemon.events("store_away")) == reported and time.monotonic() < until:
            time.sleep(0.5)
        link.is_silent = False

    hung = reply(200, b"<video></video><script>for (;;);</script>", Content_Type="text/html")
    return {
        "kill -9 of the browser": signalled(signal.SIGKILL, "browser"),
        "kill -9 of the driver": signalled(signal.SIGKILL, "driver"),
        "kill -9 of the worker and the watchdog": signalled(signal.SIGKILL, "watchdog", "worker"),
        "a frozen worker": signalled(signal.SIGSTOP, "worker"),
        "a hung page": between(
            lambda: served.routes.update({"/watch.html": hung}), lambda: served.routes.pop("/watch.html")
        ),
        "a locked table": locked,
        "a full disk": between(disk.fill, disk.free),
        "PostgreSQL stopped": between(lambda: server.stop("immediate"), server.start),
        "PostgreSQL silent after the login": silent,
        "SIGHUP": between(lambda: daemon.process.send_signal(signal.SIGHUP), lambda: None),
    }


def soak(
    daemon: DaemonProcess, faults: dict[str, Fault], playing: threading.Event, count: int
) -> list[Usage]:
    """Waits for `count` sessions while applying the faults in turn, and returns the usage after each.

    A fault begins while a video plays, and lasts until the session after that one has finished.
    """
    process, turns = psutil.Process(daemon.process.pid), cycle(faults)
    samples: list[Usage] = []

    def finish_one() -> None:
        daemon.next("session_finished")
        samples.append(Usage(process.memory_info().rss / 1e6, process.num_fds(), process.num_threads()))

    while len(samples) < count:
        playing.clear()
        if len(samples) % _FAULT_EVERY == 2 and playing.wait(60):
            name = next(turns)
            print(f"{len(samples):4} {samples[-1].memory_mb:6.1f} MB  {name}", file=sys.stderr)
            with faults[name]():
                finish_one()
                finish_one()
        else:
            finish_one()
    return samples


def _session_ids(daemon: DaemonProcess, event: str) -> set[str]:
    return {line["session"] for line in daemon.events(event)}


def _await_empty_spool(daemon: DaemonProcess) -> None:
    """Gives the daemon a minute to recover from the last fault by itself."""
    until = time.monotonic() + 60
    while (
        _session_ids(daemon, "session_finished") - _session_ids(daemon, "session_stored")
        and time.monotonic() < until
    ):
        time.sleep(0.5)


def _print_deliveries(name: str, daemon: DaemonProcess) -> None:
    own = _session_ids(daemon, "session_finished")
    stored = _session_ids(daemon, "session_stored")
    silences = sum("has not answered" in event["message"] for event in daemon.events("store_away"))
    print(
        f"the {name} daemon: finished {len(own)}, of which it did not store {len(own - stored)}; "
        f"took {len(stored - own)} of the other's; reported a silent server {silences} times; "
        f"unexpected errors in its log: {len(daemon.events('bug') + daemon.events('text'))}"
    )


def _print_usage(samples: list[Usage], settled: int) -> None:
    """Compares the usage at the end with that after the first `settled` sessions."""
    early, late = samples[settled : settled + 20], samples[-20:]
    print(f"\n| the daemon | sessions {settled + 1} to {settled + len(early)} | the last {len(late)} |")
    print("|---|---|---|")
    for column, name in enumerate(("memory, MB", "descriptors", "threads")):
        first = median(sample[column] for sample in early)
        last = median(sample[column] for sample in late)
        print(f"| {name} | {first:.1f} | {last:.1f} |")
    memory_mb = [sample.memory_mb for sample in samples[settled:]]
    slope_kb = linear_regression(range(len(memory_mb)), memory_mb).slope * 1000
    print(f"\nmemory's slope: {slope_kb:+.1f} kB a session\n")


def _print_outcomes(sessions: list[Session]) -> None:
    outcomes = Counter(f"{session.status}: {session.failure_reason or ''}"[:90] for session in sessions)
    for outcome, count in outcomes.most_common():
        print(f"{count:4} {outcome}")


def main(count: int) -> None:
    """Runs the two daemons, and prints what was lost, what was left behind and how the usage grew."""
    playing, began = threading.Event(), time.monotonic()

    def note(handler: FileHandler) -> None:
        if "playing" in handler.path:
            playing.set()
        reply(204)(handler)

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        served = stack.enter_context(site(package("fmp4", HIGH)))
        served.routes["/note"] = note
        server = stack.enter_context(postgres())
        store = server.new_database()
        disk = stack.enter_context(small_disk(folder / "disk", 500))
        (disk.outside / "tmp").mkdir()
        config = folder / "soak.toml"
        config.write_text(_CONFIG.format(url=served.url + page("hlsjs")))
        environment = {"TMPDIR": str(disk.folder / "tmp"), "XDG_STATE_HOME": str(disk.folder / "state")}
        tmp_before = set(Path("/tmp").iterdir())
        link = stack.enter_context(relay(server.port))
        daemon = stack.enter_context(run_daemon(config, link.address_of(store), disk.prefix, **environment))
        config = folder / "second.toml"
        config.write_text(_SECOND_CONFIG.format(url=f"{served.url}/missing"))
        second = stack.enter_context(run_daemon(config, link.address_of(store), disk.prefix, **environment))
        faults = make_faults(daemon, served, disk, server, link, store)
        samples = soak(daemon, faults, playing, count)
        _await_empty_spool(daemon)
        _await_empty_spool(second)
        statuses = daemon.stop(), second.stop()

        finished = _session_ids(daemon, "session_finished") | _session_ids(second, "session_finished")
        with Store(store) as opened:
            sessions = [opened.session(listed.id) for listed in opened.latest(10 * count)]
            broken = [
                session
                for session in sessions
                if session != derive_safely(opened.recording(session.id), load_model())
            ]
        new_in_tmp = set(Path("/tmp").iterdir()) - tmp_before
        left = find_leftovers(disk.folder, disk.outside) + [str(path) for path in new_in_tmp]
        spooled = list(disk.outside.glob("state/qoelab/spool/*/*"))

    lost = finished - {session.id for session in sessions}
    print(f"{len(finished)} sessions in {(time.monotonic() - began) / 60:.0f} min; exit statuses {statuses}")
    print(f"stored {len(sessions)}, lost {len(lost)}, not whole {len(broken)}")
    print(f"left in the spool {len(spooled)}; processes and temporary files left: {left or 'none'}")
    _print_deliveries("first", daemon)
    _print_deliveries("second", second)
    _print_usage(samples, settled=min(_FAULT_EVERY * len(faults), count // 2))
    _print_outcomes(sessions)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
