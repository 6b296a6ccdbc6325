"""The store at 100,000 and 1,000,000 generated sessions: python -m benchmarks.scale [SESSIONS...]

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

from benchmarks.testbed.generated import generate
from benchmarks.testbed.postgres import postgres
from benchmarks.testbed.run import QOELAB
from storage.query.selection import make_selection
from storage.query.summary import summarise
from storage.schema import LISTS, sessions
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
_GROUPINGS = ("target", "probe", "media_host", "hour")
_EXPORTS = (("out.csv",), ("out.parquet",), ("out.jsonl", "--full"))
_WRITERS, _EACH = 20, 100
# A process inherits its parent's peak memory, so a small one starts the command.
_PEAK = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, capture_output=True); "
_PEAK += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"


def timed(action: Callable[..., object], *arguments: Any, runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        action(*arguments)
        times.append(time.perf_counter() - began)
    return median(times)


def command(*arguments: str) -> bytes:
    return subprocess.run([QOELAB, *arguments], check=True, capture_output=True).stdout


def fill(store: Store, count: int) -> None:
    made = generate(count, datetime.now(UTC) - timedelta(days=29.9), 29.9)
    while batch := [(session, None) for session in islice(made, 10_000)]:
        store.add_missing(batch)
    if store.url.get_backend_name() == "postgresql":  # as autovacuum would have, over 30 days
        with psycopg.connect(
            store.url.set(drivername="postgresql").render_as_string(False), autocommit=True
        ) as c:
            c.execute("VACUUM ANALYZE")
            c.execute("CHECKPOINT")
    os.sync()


def figures(address: str, count: int, folder: Path) -> Iterator[tuple[str, str]]:
    with Store(address, create=True) as store:
        fill(store, count)

        def listings() -> list[float]:
            return [timed(store.latest, 50, make_selection(**filters)) for filters in _FILTERS]

        def by_pandas() -> None:
            names = ("target", "status", "mos", "startup_delay_s", "stall_count", "video_bitrate_kbps")
            query = sa.select(*(sessions.c[name] for name in names)).where(*month.conditions())
            with store.transaction() as connection:
                pd.read_sql(query, connection).groupby(["target", "status"]).agg(["mean", "sem"])

        month = make_selection(since="30d")
        times = listings()
        yield "listing: median, slowest filter", f"{median(times):.3f}, {max(times):.3f} s"
        yield (
            "listing by a tag that none has",
            f"{timed(store.latest, 50, make_selection(tag='isp=x')):.2f} s",
        )
        whole_s = timed(command, "sessions", "--db", address, "--target", "target-3", "--since", "7d")
        yield "`qoelab sessions`, with Python's start", f"{whole_s:.2f} s"
        times = [timed(summarise, store, month, [key]) for key in _GROUPINGS]
        yield "summary: by target, slowest grouping", f"{times[0]:.2f}, {max(times):.2f} s"
        arguments = ("summary", "--db", address, "--since", "30d", "--json")
        yield "`qoelab summary`, with Python's start", f"{timed(command, *arguments):.2f} s"
        assert sum(group["sessions"] for group in json.loads(command(*arguments))) == count
        yield "baseline: four of its means by pandas", f"{timed(by_pandas, runs=1):.2f} s"
        for name, *options in _EXPORTS:
            began = time.perf_counter()
            export = [QOELAB, "export", str(folder / name), "--db", address, *options]
            peak_kb = subprocess.run(
                [sys.executable, "-c", _PEAK, *export], check=True, capture_output=True
            ).stdout
            yield (
                f"export {' '.join([name[3:], *options])}",
                f"{int(peak_kb) / 1000:.0f} MB, {time.perf_counter() - began:.0f} s",
            )
            (folder / name).unlink()
        with store.transaction(writes=True) as connection:
            for index in ("by_target", "by_probe", "by_time", "by_mos", "not_ok"):
                connection.exec_driver_sql(f"DROP INDEX IF EXISTS sessions_{index}")
        yield "baseline: median listing without indexes", f"{median(listings()):.2f} s"


def write(address: str, writer: int) -> list[str]:
    """As a daemon does: a connection and a transaction for each session, with all its lists."""
    ids = []
    for session in generate(_EACH, datetime.now(UTC), 1, seed=writer, lists=True):
        with Store(address, create=True) as store:
            store.save(session)
        ids.append(session.id)
    return ids


def concurrent_writers(address: str) -> str:
    began = time.perf_counter()
    with ProcessPoolExecutor(_WRITERS) as pool:
        written = [each for ids in pool.map(write, [address] * _WRITERS, range(_WRITERS)) for each in ids]
    rate = len(written) / (time.perf_counter() - began)
    with Store(address) as store:
        stored = [store.session(session.id) for session in store.latest(2 * len(written))]
    whole = {
        s.id
        for s in stored
        if s.status != "ok" or all(getattr(s, f) for f in LISTS if f not in ("stalls", "forecasts"))
    }
    return (
        f"{_WRITERS} writers that start together on an empty PostgreSQL: {len(written)} sessions written at "
        f"{rate:.0f} a second, {len(stored)} stored, {len(set(written) - whole)} lost or not whole"
    )


def main(counts: list[int]) -> None:
    columns = {}
    for count in counts:
        for name in ("SQLite", "PostgreSQL"):
            with contextlib.ExitStack() as stack:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                address = (
                    str(folder / "q.db")
                    if name == "SQLite"
                    else stack.enter_context(postgres()).new_database()
                )
                columns[f"{name}, {count:,}"] = dict(figures(address, count, folder))
                print(name, count, columns[f"{name}, {count:,}"], file=sys.stderr)
    print(f"| | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(column[row] for column in columns.values())} |")
    with postgres() as server:
        print(f"\n{concurrent_writers(server.new_database())}")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [100_000, 1_000_000])
