"""Times the store's listings, summaries and exports at 100,000 and 1,000,000 generated sessions.

    python -m benchmarks.scale [SESSIONS...]

All sessions lie within the 30 days that are summarised. The baselines are the same listing without our
indexes, and the same means by pandas.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd
import psycopg
import sqlalchemy as sa

from benchmarks.testbed.generated import generate_sessions
from benchmarks.testbed.postgres import postgres
from benchmarks.testbed.run import QOELAB
from qoelab.api.monitoring import store_overview
from storage.query.filters import make_selection
from storage.query.summary import summarise
from storage.schema import sessions
from storage.session import Session
from storage.store import Store

_FILTERS: list[dict[str, Any]] = [
    {"target": "target-3", "since": "7d"},
    {"target": "no such target"},
    {"target": ["target-1", "target-2"], "max_mos": 2},
    {"probe": "probe-7", "status": "failed"},
    {"probe": "probe-7", "target": "target-1", "status": "invalid"},
    {"until": "20d", "min_mos": 4.5},
    {"max_mos": 1.01},
    {"status": "failed", "min_mos": 2},
]
_GROUPINGS = ("target", "probe", "media_host", "cause", "hour")
_EXPORTS = (("out.csv",), ("out.parquet",), ("out.jsonl", "--full"))
_WRITERS = 20
_SESSIONS_PER_WRITER = 100
# A process inherits its parent's peak memory, so a small one starts the command.
_PRINT_PEAK_KB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
# A row of the table has a label and a result.
_Rows = Iterator[tuple[str, str]]


def median_seconds(action: Callable[..., object], *arguments: Any, runs: int = 3) -> float:
    """Returns the median wall time of `action(*arguments)`."""
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        action(*arguments)
        times.append(time.perf_counter() - began)
    return median(times)


def run_qoelab(*arguments: str) -> bytes:
    """Runs a qoelab command, and returns what it printed."""
    return subprocess.run([QOELAB, *arguments], check=True, capture_output=True).stdout


def fill_store(store: Store, count: int) -> None:
    """Adds `count` generated sessions from the last 30 days, and lets the disk settle."""
    generated = generate_sessions(count, datetime.now(UTC) - timedelta(days=29.9), 29.9)
    while batch := [(session, None) for session in islice(generated, 10_000)]:
        store.add_missing(batch)
    if store.url.get_backend_name() == "postgresql":  # as autovacuum would have, over 30 days
        url = store.url.set(drivername="postgresql").render_as_string(hide_password=False)
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")
            connection.execute("CHECKPOINT")
    os.sync()


def measure_store(address: str, count: int, folder: Path) -> _Rows:
    """Fills a new store with `count` sessions, and yields its results. Exports go to `folder`."""
    with Store(address, create=True) as store:
        fill_store(store, count)
        yield from _listing_rows(store, address)
        yield from _summary_rows(store, address, count)
        yield from _export_rows(address, folder)
        with store.transaction(writes=True) as connection:
            for index in ("by_target", "by_probe", "by_time", "by_mos", "not_ok"):
                connection.exec_driver_sql(f"DROP INDEX IF EXISTS sessions_{index}")
        yield "baseline: median listing without indexes", f"{median(_listing_times(store)):.2f} s"


def _listing_times(store: Store) -> list[float]:
    return [median_seconds(store.latest, 50, make_selection(**filters)) for filters in _FILTERS]


def _listing_rows(store: Store, address: str) -> _Rows:
    times = _listing_times(store)
    yield "listing: median, slowest filter", f"{median(times):.3f}, {max(times):.3f} s"
    by_tag_s = median_seconds(store.latest, 50, make_selection(tag="isp=x"))
    yield "listing by a tag that none has", f"{by_tag_s:.2f} s"
    command_s = median_seconds(
        run_qoelab, "sessions", "--db", address, "--target", "target-3", "--since", "7d"
    )
    yield "`qoelab sessions`, with Python's start", f"{command_s:.2f} s"


def _summary_rows(store: Store, address: str, count: int) -> _Rows:
    month = make_selection(since="30d")

    def by_pandas() -> None:
        names = ("target", "status", "mos", "startup_delay_s", "stall_count", "video_bitrate_kbps")
        query = sa.select(*(sessions.c[name] for name in names)).where(*month.conditions())
        with store.transaction() as connection:
            pd.read_sql(query, connection).groupby(["target", "status"]).agg(["mean", "sem"])

    times = [median_seconds(summarise, store, month, [key]) for key in _GROUPINGS]
    yield "summary: by target, slowest grouping", f"{times[0]:.2f}, {max(times):.2f} s"
    week_s, month_s = (
        median_seconds(store_overview, store, each, "target") for each in (make_selection(since="7d"), month)
    )
    yield "overview with incidents: 7 days, all", f"{week_s:.2f}, {month_s:.2f} s"
    arguments = ("summary", "--db", address, "--since", "30d", "--json")
    yield "`qoelab summary`, with Python's start", f"{median_seconds(run_qoelab, *arguments):.2f} s"
    assert sum(group["sessions"] for group in json.loads(run_qoelab(*arguments))) == count
    yield "baseline: four of its means by pandas", f"{median_seconds(by_pandas, runs=1):.2f} s"


def _export_rows(address: str, folder: Path) -> _Rows:
    for name, *options in _EXPORTS:
        file = folder / name
        export = [QOELAB, "export", str(file), "--db", address, *options]
        began = time.perf_counter()
        process = subprocess.run(
            [sys.executable, "-c", _PRINT_PEAK_KB, *export], check=True, capture_output=True
        )
        took_s = time.perf_counter() - began
        peak_mb = int(process.stdout) / 1000
        yield " ".join(["export", file.suffix, *options]), f"{peak_mb:.0f} MB, {took_s:.0f} s"
        file.unlink()


def write_sessions(address: str, writer: int) -> list[str]:
    """Saves sessions with all their lists, and returns their ids.

    As in a daemon, each has a connection and a transaction of its own.
    """
    ids = []
    for session in generate_sessions(_SESSIONS_PER_WRITER, datetime.now(UTC), 1, seed=writer, lists=True):
        with Store(address, create=True) as store:
            store.save(session)
        ids.append(session.id)
    return ids


def _has_all_lists(session: Session) -> bool:
    if session.status != "ok":
        return True
    return all((session.segments, session.seconds, session.pings, session.rates))


def concurrent_writers(address: str) -> str:
    """Lets many processes write at once, and describes their rate and any losses."""
    began = time.perf_counter()
    with ProcessPoolExecutor(_WRITERS) as pool:
        batches = pool.map(write_sessions, [address] * _WRITERS, range(_WRITERS))
        written = [session_id for batch in batches for session_id in batch]
    rate = len(written) / (time.perf_counter() - began)
    with Store(address) as store:
        stored = [store.session(session.id) for session in store.latest(2 * len(written))]
    whole = {session.id for session in stored if _has_all_lists(session)}
    return (
        f"{_WRITERS} writers that start together on an empty PostgreSQL: {len(written)} sessions written at "
        f"{rate:.0f} a second, {len(stored)} stored, {len(set(written) - whole)} lost or not whole"
    )


def main(counts: list[int]) -> None:
    """Prints a column for each database and size, and then the result of the concurrent writers."""
    columns = {}
    for count in counts:
        for name in ("SQLite", "PostgreSQL"):
            with contextlib.ExitStack() as stack:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                if name == "SQLite":
                    address = str(folder / "q.db")
                else:
                    address = stack.enter_context(postgres()).new_database()
                columns[f"{name}, {count:,}"] = dict(measure_store(address, count, folder))
                print(name, count, columns[f"{name}, {count:,}"], file=sys.stderr)
    print(f"| | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(column[row] for column in columns.values())} |")
    with postgres() as server:
        print(f"\n{concurrent_writers(server.new_database())}")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [100_000, 1_000_000])
