"""One daemon through 200 short sessions, a fault in every fifth: python -m benchmarks.soak [SESSIONS]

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

import psutil
import psycopg

from benchmarks.testbed.cases import page
from benchmarks.testbed.clips import HIGH
from benchmarks.testbed.daemon import Running, running
from benchmarks.testbed.disk import Disk, small_disk
from benchmarks.testbed.packaging import package
from benchmarks.testbed.postgres import Postgres, postgres
from benchmarks.testbed.relay import Relay, relay
from benchmarks.testbed.run import leftovers
from benchmarks.testbed.site import Site, reply, site
from collector.daemon.archive import derive_safely
from collector.lab.server import FileHandler
from scoring.p1203 import load_model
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


def faults(
    daemon: Running, served: Site, disk: Disk, server: Postgres, link: Relay, store: str
) -> dict[str, Fault]:
    """Each begins while a video plays, and lasts until the session after that one has finished."""

    def signalled(number: int, *roles: str) -> Fault:
        def send() -> contextlib.AbstractContextManager[None]:
            for process in [process for role in roles for process in daemon.find(role)]:
                process.send_signal(number)
            return contextlib.nullcontext()

        return send

    def between(begin: Callable[[], object], end: Callable[[], object]) -> Fault:
        @contextlib.contextmanager
        def lasting() -> Iterator[None]:
            begin()
            yield
            end()

        return lasting

    @contextlib.contextmanager
    def locked() -> Iterator[None]:
        with psycopg.connect(store) as connection:
            connection.execute("LOCK TABLE sessions")
            yield

    @contextlib.contextmanager
    def silent() -> Iterator[None]:
        """This one lasts until the daemon has reported it."""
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
        "kill -9 of the worker and the keeper": signalled(signal.SIGKILL, "keeper", "worker"),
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
    daemon: Running, kinds: dict[str, Fault], playing: threading.Event, count: int
) -> list[tuple[float, ...]]:
    """The daemon's memory, descriptors and threads as each session ends."""
    process, turns = psutil.Process(daemon.process.pid), cycle(kinds)
    samples: list[tuple[float, ...]] = []

    def finish_one() -> None:
        daemon.next("session_finished")
        samples.append((process.memory_info().rss / 1e6, process.num_fds(), process.num_threads()))

    while len(samples) < count:
        playing.clear()
        if len(samples) % _FAULT_EVERY == 2 and playing.wait(60):
            print(f"{len(samples):4} {samples[-1][0]:6.1f} MB  {(name := next(turns))}", file=sys.stderr)
            with kinds[name]():
                finish_one()
                finish_one()
        else:
            finish_one()
    return samples


def _sessions(daemon: Running, event: str) -> set[str]:
    return {line["session"] for line in daemon.events(event)}


def _await_empty_spool(daemon: Running) -> None:
    """Gives the daemon a minute to recover from the last fault by itself."""
    until = time.monotonic() + 60
    while (
        _sessions(daemon, "session_finished") - _sessions(daemon, "session_stored")
        and time.monotonic() < until
    ):
        time.sleep(0.5)


def main(count: int) -> None:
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
        store, disk = server.new_database(), stack.enter_context(small_disk(folder / "disk", 500))
        (disk.outside / "tmp").mkdir()
        (config := folder / "soak.toml").write_text(_CONFIG.format(url=served.url + page("hlsjs")))
        homes = {"TMPDIR": str(disk.folder / "tmp"), "XDG_STATE_HOME": str(disk.folder / "state")}
        shared = set(Path("/tmp").iterdir())
        link = stack.enter_context(relay(server.port))
        daemon = stack.enter_context(running(config, link.address_of(store), disk.prefix, **homes))
        (config := folder / "second.toml").write_text(_SECOND_CONFIG.format(url=f"{served.url}/missing"))
        second = stack.enter_context(running(config, link.address_of(store), disk.prefix, **homes))
        kinds = faults(daemon, served, disk, server, link, store)
        samples = soak(daemon, kinds, playing, count)
        for each in (daemon, second):
            _await_empty_spool(each)
        statuses = daemon.stop(), second.stop()

        finished = _sessions(daemon, "session_finished") | _sessions(second, "session_finished")
        with Store(store) as opened:
            sessions = [opened.session(each.id) for each in opened.latest(10 * count)]
            broken = [s for s in sessions if s != derive_safely(opened.recording(s.id), load_model())]
        left = leftovers(disk.folder, disk.outside) + [
            str(new) for new in set(Path("/tmp").iterdir()) - shared
        ]
        spooled = list(disk.outside.glob("state/qoelab/spool/*/*"))

    settled = min(_FAULT_EVERY * len(kinds), count // 2)
    early, late = samples[settled : settled + 20], samples[-20:]
    print(f"{len(finished)} sessions in {(time.monotonic() - began) / 60:.0f} min; exit statuses {statuses}")
    print(f"stored {len(sessions)}, lost {len(finished - {s.id for s in sessions})}, not whole {len(broken)}")
    print(f"left in the spool {len(spooled)}; processes and temporary files left: {left or 'none'}")
    for name, each in (("first", daemon), ("second", second)):
        own, stored = _sessions(each, "session_finished"), _sessions(each, "session_stored")
        silences = sum("has not answered" in event["message"] for event in each.events("store_away"))
        print(
            f"the {name} daemon: finished {len(own)}, of which it did not store {len(own - stored)}; "
            f"took {len(stored - own)} of the other's; reported a silent server {silences} times; "
            f"unexpected errors in its log: {len(each.events('bug') + each.events('text'))}"
        )
    print()
    print(f"| the daemon | sessions {settled + 1} to {settled + len(early)} | the last {len(late)} |")
    print("|---|---|---|")
    for column, name in enumerate(("memory, MB", "descriptors", "threads")):
        first, last = (median(sample[column] for sample in part) for part in (early, late))
        print(f"| {name} | {first:.1f} | {last:.1f} |")
    memory = [sample[0] for sample in samples[settled:]]
    print(
        f"\nmemory's slope: {linear_regression(range(len(memory)), memory).slope * 1000:+.1f} kB a session\n"
    )
    for outcome, times in Counter(
        f"{s.status}: {s.failure_reason or ''}"[:90] for s in sessions
    ).most_common():
        print(f"{times:4} {outcome}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
