import contextlib
import gzip
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from collector.derive.session import derive_session
from storage import schema
from storage.codec import pack, unpack
from storage.errors import StoreAddressError, StoreError
from storage.recording import Ping
from storage.store import Store
from tests.viewing import MODEL, exchange, har, recording, started


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a 100% odd?name.db"


def measured(**fields):
    pings = (Ping(1, "192.0.2.1", "icmp", False, "reply", 3.0), Ping(2, "192.0.2.1", "icmp", False, "lost"))
    log = har(exchange("https://cdn.example/1.m4s", 0, 1, 5_000_000))
    made = recording(
        started().play(5).stall(2).play(5),
        pings=pings,
        har=log,
        title="'); DROP TABLE sessions; --",
        **fields,
    )
    return derive_session(made, MODEL), made


def sql(path, query):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(query)]


def test_a_session_and_its_recording_come_back_whole(path):
    session, made = measured()
    with Store(path, create=True) as store:
        store.save(session, made)
    with Store(path) as store:
        assert store.session(session.id[:6].upper()) == session
        assert store.recording(session.id) == made
        assert derive_session(store.recording(session.id), MODEL) == session


def test_the_migrations_build_exactly_the_schema_and_the_view_has_every_scalar(path):
    with Store(path, create=True) as store:
        store.save(*measured())
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)))
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []
    engine.dispose()
    [row] = sql(path, "SELECT * FROM session_features")
    assert row.keys() == set(schema.sessions.columns.keys())
    assert (row["stall_count"], row["packet_loss_pct"], row["started_at"][:19]) == (
        1,
        50,
        "2026-01-02 03:04:05",
    )


def test_a_write_that_fails_halfway_leaves_nothing(path):
    session, made = measured()
    with Store(path, create=True) as store, pytest.raises(StoreError):
        store.save(replace(session, pings=(replace(session.pings[0], address=None),)), made)
    assert [sql(path, f"SELECT * FROM {table}") for table in schema.metadata.tables] == [[]] * 6


def test_writers_that_start_together_lose_nothing(path):
    def write(pair):
        with Store(path, create=True) as store:
            store.save(*pair)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, [measured() for _ in range(6)]))
    assert len(sql(path, "SELECT * FROM recordings")) == 6


def test_reading_never_creates_a_store(path):
    with pytest.raises(StoreAddressError, match="there is no store"):
        Store(path)
    assert not path.exists()


@pytest.mark.parametrize(
    "make",
    [lambda path: path.write_text("id,mos\n" * 50), lambda path: sql(path, "CREATE TABLE sessions (a)")],
)
def test_another_file_is_refused_and_left_alone(path, make):
    make(path)
    before = path.read_bytes()
    with pytest.raises(StoreAddressError, match="not a qoelab store"):
        Store(path, create=True)
    assert path.read_bytes() == before


def test_what_a_newer_release_wrote_is_refused_as_such(path):
    Store(path, create=True).close()
    sql(path, f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer qoelab"):
        Store(path)
    newer = json.loads(gzip.decompress(pack(measured()[1]))) | {"format": 99}
    with pytest.raises(StoreError, match="newer qoelab"):
        unpack(gzip.compress(json.dumps(newer).encode()))


@pytest.mark.parametrize(
    ("prefix", "message"),
    [("ab", "more than one"), ("ac", "no session"), ("%", "no session"), ("", "no session")],
)
def test_an_id_must_name_one_session(path, prefix, message):
    with Store(path, create=True) as store:
        store.save(*measured(id="ab01"))
        store.save(*measured(id="ab02"))
        with pytest.raises(StoreAddressError, match=message):
            store.session(prefix)
