"""Times the dashboard's pages and the report: python -m benchmarks.dashboard [SESSIONS | STORE]

Given a number, it simulates a fleet with that many sessions in 30 days, in SQLite. Given a store, it only
reads that one, and takes the names to filter by from it. The baseline is `qoelab summary`.
"""

import sys
import tempfile
import urllib.request
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from benchmarks.scale import median_seconds, run_qoelab
from benchmarks.testbed.dashboard import serve_dashboard
from benchmarks.testbed.fleet import simulate_fleet, store_fleet
from benchmarks.testbed.generated import PROBES, TARGETS
from storage.store import Store

_DAYS = 30
_INCIDENTS = 25


def fill(address: str, count: int) -> None:
    """Makes a store of about `count` simulated sessions, with planted incidents."""
    interval_s = timedelta(days=_DAYS).total_seconds() * TARGETS * PROBES / count
    table, _ = simulate_fleet(0, _DAYS, interval_s=interval_s, incidents=min(_INCIDENTS, count // 10_000))
    with Store(address, create=True) as store:
        store_fleet(store, table, datetime.now(UTC) - timedelta(days=_DAYS))


def paths_of(address: str) -> list[str]:
    """Returns the pages to time. Their filters and their session are those of the store's newest."""
    with Store(address) as store:
        print(f"{store.count():,} sessions")
        [newest] = store.latest(1)
    tags = [(quote(name), quote(value)) for name, value in newest.tags.items()][:1]
    return [
        "/",
        "/?since=24h",
        "/?by=probe",
        "/?by=host",
        f"/?target={quote(newest.target)}",
        *(f"/?tag={name}={value}" for name, value in tags),
        "/?since=all",
        "/sessions",
        "/sessions?good=false&sort=worst",
        f"/sessions/{newest.id}",
        "/compare",
        "/compare?by=hour",
        *(f"/compare?by=tag:{name}" for name, _ in tags),
        "/api/incidents",
        "/api/sessions?limit=1000",
        "/metrics",
    ]


def time_pages(address: str) -> None:
    """Prints the median wall time of each page, of the report and of the baseline."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # Loopback needs no proxy.
    with serve_dashboard(address) as url:
        for path in paths_of(address):
            seconds = median_seconds(lambda path: opener.open(url + path).read(), path)
            print(f"{path}: {seconds:.2f} s", flush=True)
    print(f"qoelab report: {median_seconds(run_qoelab, 'report', '--out', '-', '--db', address):.2f} s")
    print(f"baseline: {median_seconds(run_qoelab, 'summary', '--db', address):.2f} s")


def main(count_or_store: str = "1000000") -> None:
    if not count_or_store.isdigit():
        time_pages(count_or_store)
        return
    with tempfile.TemporaryDirectory() as folder:
        fill(f"{folder}/q.db", int(count_or_store))
        time_pages(f"{folder}/q.db")


if __name__ == "__main__":
    main(*sys.argv[1:])
