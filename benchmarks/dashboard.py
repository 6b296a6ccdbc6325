"""The dashboard's answers on generated sessions in SQLite: python -m benchmarks.dashboard [SESSIONS]

They lie within 30 days, and the session shown is the sample's first. The baseline is `qoelab summary`.
"""

import sys
import tempfile
import urllib.request

from benchmarks.scale import command, fill, timed
from benchmarks.testbed.viewer import serving
from collector.lab.sample import SESSIONS
from storage.export.restore import read_lines
from storage.store import Store


def main(count: int) -> None:
    session, opener = (
        next(read_lines(SESSIONS)).session,
        urllib.request.build_opener(urllib.request.ProxyHandler({})),
    )
    assert session
    paths = ("/", "/?since=all", "/?since=all&by=probe", "/?target=target-3", "/compare?by=hour", "/sessions")
    with tempfile.TemporaryDirectory() as folder:
        with Store(address := f"{folder}/q.db", create=True) as store:
            fill(store, count)
            store.save(session)
        with serving(address) as url:
            for path in (*paths, f"/sessions/{session.id}", "/api/sessions?limit=1000", "/metrics"):
                print(f"{path}: {timed(lambda path: opener.open(url + path).read(), path):.2f} s")
        print(f"baseline: {timed(command, 'summary', '--db', address):.2f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
