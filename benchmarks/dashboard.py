"""Times the dashboard's pages on generated sessions in SQLite: python -m benchmarks.dashboard [SESSIONS]

The sessions lie within 30 days, and the one shown is the sample's first. The baseline is `qoelab summary`.
"""

import sys
import tempfile
import urllib.request

from benchmarks.scale import fill_store, median_seconds, run_qoelab
from benchmarks.testbed.dashboard import serve_dashboard
from collector.lab.sample import SESSIONS
from storage.export.restore import read_lines
from storage.store import Store


def main(count: int) -> None:
    """Fills a store with `count` sessions, and prints the median time of each page."""
    session = next(read_lines(SESSIONS)).session
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # Loopback needs no proxy.
    assert session
    paths = ("/", "/?since=all", "/?since=all&by=probe", "/?target=target-3", "/compare?by=hour", "/sessions")
    with tempfile.TemporaryDirectory() as folder:
        address = f"{folder}/q.db"
        with Store(address, create=True) as store:
            fill_store(store, count)
            store.save(session)
        with serve_dashboard(address) as url:
            for path in (*paths, f"/sessions/{session.id}", "/api/sessions?limit=1000", "/metrics"):
                print(f"{path}: {median_seconds(lambda path: opener.open(url + path).read(), path):.2f} s")
        print(f"baseline: {median_seconds(run_qoelab, 'summary', '--db', address):.2f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
