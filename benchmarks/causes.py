"""The likely cause against the true one: python -m benchmarks.causes STORE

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
EACH = 6


def true_cause(session: Session) -> str | None:
    """None where the link has no fault, or several."""
    kbps, rtt_ms, loss_pct = session.lab_kbps or 0, session.lab_rtt_ms or 0, session.lab_loss_pct
    tcp_kbps = MATHIS_KILOBITS / (rtt_ms / 1000 * sqrt(loss_pct / 100)) if loss_pct else float("inf")
    faults = {
        "outage": session.lab_link == "interrupted",
        "throughput": kbps < 3000,
        "loss": tcp_kbps < min(kbps, 3000),
        "delay": rtt_ms >= 150,
    }
    found = [name for name, present in faults.items() if present]
    return found[0] if len(found) == 1 else None


@contextlib.contextmanager
def staged(cause: str, number: int) -> Iterator[str]:
    """Yields the page to measure."""
    media = package("fmp4", HIGH)

    def late(handler: FileHandler) -> None:
        time.sleep(1.5 + number / 4)
        with contextlib.suppress(OSError):
            FileHandler.do_GET(handler)

    count = 2 * (psutil.cpu_count() or 1) * (cause == "probe")
    hogs = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        with site(media) as served:
            served.routes |= {f"/{file.name}": late for file in media.glob("*.m4s") if cause == "server"}
            yield served.url + (page("dawdling") if cause == "player" else PLAYERS[number % len(PLAYERS)])
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def played(address: str, cause: str) -> list[Session]:
    own = Selection(targets=(cause,))
    with Store(address, create=True) as store:
        for number in range(len(store.latest(EACH, own)), EACH):
            with staged(cause, number) as url:
                options = ("--seconds", "10", "--display", "640x360", "--target", cause, "--db", address)
                subprocess.run([QOELAB, "measure", url, *options], capture_output=True)
        return store.latest(EACH, own, ["pings"])


def main(address: str) -> None:
    sample = (line.session for line in read_lines(SESSIONS))
    unseen = [s for s in sample if s and s.status != "invalid" and (s.lab_draw or 0) >= FIRST_UNSEEN_DRAW]
    known = [(true_cause(session), session) for session in unseen]
    known += [(cause, each) for cause in ("server", "player", "probe") for each in played(address, cause)]
    counts = Counter((truth, said.kind) for truth, each in known if truth and (said := cause_if_poor(each)))
    truths = ["throughput", "loss", "delay", "outage", "server", "player", "probe"]
    kinds = truths + sorted({kind for _, kind in counts} - set(truths))
    print(f"| true cause | {' | '.join(f'`{kind}`' for kind in kinds)} |\n|{'---|' * (len(kinds) + 1)}")
    for truth in truths:
        print(f"| {truth} | {' | '.join(str(counts[truth, kind] or '') for kind in kinds)} |")  # type: ignore[index]
    print(f"{sum(n for (truth, kind), n in counts.items() if truth == kind)} of {counts.total()} are right")


if __name__ == "__main__":
    main(sys.argv[1])
