"""Compares the cause that qoelab gives for a poor session with the true one.

    python -m benchmarks.causes STORE

The network's faults come from the sample's poor sessions on links with one fault, less the draws that the
rules were written on. The others are played now, on loopback, unless STORE has them; that takes five minutes.
"""

import contextlib
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from math import sqrt

import psutil

from benchmarks.testbed.cases import page
from benchmarks.testbed.clips import HIGH
from benchmarks.testbed.packaging import package
from benchmarks.testbed.run import QOELAB
from benchmarks.testbed.site import site
from collector.lab.sample import SESSIONS
from collector.lab.server import FileHandler
from scoring.cause import MATHIS_KILOBITS, cause_if_poor
from storage.export.restore import read_lines
from storage.query.selection import Selection
from storage.session import Session
from storage.store import Store

FIRST_UNSEEN_DRAW = 130
PLAYERS = (page("hlsjs"), page("dashjs", "manifest.mpd"), page("shaka", "manifest.mpd"))
SESSIONS_PER_CAUSE = 6
NETWORK_CAUSES = ("throughput", "loss", "delay", "outage")
STAGED_CAUSES = ("server", "player", "probe")
# A link that is slower, or has a longer round trip, counts as faulty.
MIN_GOOD_KBPS = 3000
LONG_RTT_MS = 150


def true_cause(session: Session) -> str | None:
    """Returns the one fault of a lab session's link, or None if it has none or several."""
    kbps = session.lab_kbps or 0
    rtt_ms = session.lab_rtt_ms or 0
    tcp_limit_kbps = float("inf")
    if session.lab_loss_pct:
        # By the Mathis formula, TCP's rate falls with the round trip and with the root of the loss.
        tcp_limit_kbps = MATHIS_KILOBITS / (rtt_ms / 1000 * sqrt(session.lab_loss_pct / 100))
    has_fault = {
        "outage": session.lab_link == "interrupted",
        "throughput": kbps < MIN_GOOD_KBPS,
        "loss": tcp_limit_kbps < min(kbps, MIN_GOOD_KBPS),
        "delay": rtt_ms >= LONG_RTT_MS,
    }
    faults = [name for name, present in has_fault.items() if present]
    return faults[0] if len(faults) == 1 else None


@contextlib.contextmanager
def stage_fault(cause: str, number: int) -> Iterator[str]:
    """Stages one of `STAGED_CAUSES`, and yields the URL to measure. `number` varies the session."""
    media = package("fmp4", HIGH)

    def answer_late(handler: FileHandler) -> None:
        time.sleep(1.5 + number / 4)
        with contextlib.suppress(OSError):
            FileHandler.do_GET(handler)

    busy_loops = []
    if cause == "probe":
        count = 2 * (psutil.cpu_count() or 1)
        busy_loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    path = page("dawdling") if cause == "player" else PLAYERS[number % len(PLAYERS)]
    try:
        with site(media) as served:
            if cause == "server":
                served.routes |= {f"/{file.name}": answer_late for file in media.glob("*.m4s")}
            yield served.url + path
    finally:
        for process in busy_loops:
            process.kill()
            process.wait()


def staged_sessions(address: str, cause: str) -> list[Session]:
    """Returns the store's sessions with this staged cause, after measuring those that it lacks."""
    selection = Selection(targets=(cause,))
    options = ("--seconds", "10", "--display", "640x360", "--target", cause, "--db", address)
    with Store(address, create=True) as store:
        stored_count = len(store.latest(SESSIONS_PER_CAUSE, selection))
        for number in range(stored_count, SESSIONS_PER_CAUSE):
            with stage_fault(cause, number) as url:
                subprocess.run([QOELAB, "measure", url, *options], capture_output=True)
        return store.latest(SESSIONS_PER_CAUSE, selection, ["pings"])


def sessions_with_true_cause(address: str) -> Iterator[tuple[str, Session]]:
    """Yields each session whose true cause is known, after that cause."""
    for line in read_lines(SESSIONS):
        session = line.session
        if not session or session.status == "invalid" or (session.lab_draw or 0) < FIRST_UNSEEN_DRAW:
            continue
        if cause := true_cause(session):
            yield cause, session
    for cause in STAGED_CAUSES:
        for session in staged_sessions(address, cause):
            yield cause, session


def main(address: str) -> None:
    """Prints the confusion matrix, with a row for each true cause and a column for each reported one."""
    counts: Counter[tuple[str, str]] = Counter()
    for truth, session in sessions_with_true_cause(address):
        if reported := cause_if_poor(session):
            counts[truth, reported.kind] += 1
    truths = [*NETWORK_CAUSES, *STAGED_CAUSES]
    kinds = truths + sorted({kind for _, kind in counts} - set(truths))
    print(f"| true cause | {' | '.join(f'`{kind}`' for kind in kinds)} |")
    print("|" + "---|" * (len(kinds) + 1))
    for truth in truths:
        cells = [str(counts[truth, kind] or "") for kind in kinds]
        print(f"| {truth} | {' | '.join(cells)} |")
    print(f"{sum(counts[truth, truth] for truth in truths)} of {counts.total()} are right")


if __name__ == "__main__":
    main(sys.argv[1])
