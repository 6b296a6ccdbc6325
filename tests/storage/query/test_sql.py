import pytest

from storage.errors import InputError, StoreError
from storage.query.sql import run_query
from tests.stored import add, row, sql


def ask(store, query, timeout_s=60):
    with run_query(store, query, timeout_s) as answer:
        return answer.columns, list(answer.rows)


def test_a_query_reads(store):
    add(store, row(mos=4.0, title="50%: $1 ?", tags={"isp": "A"}))
    query = """-- a comment
        WITH s AS (SELECT * FROM session_features WHERE title LIKE '50%: $1 ?')
        SELECT mos, s.mos, t.value FROM s, json_each(s.tags) AS t;"""
    assert ask(store, query) == (["mos", "mos_2", "value"], [(4.0, 4.0, "A")])


def test_nothing_that_writes_gets_through(store, address, tmp_path):
    add(store, row())
    made = tmp_path / "made"
    for query in (
        "DELETE FROM sessions",
        "UPDATE sessions SET mos = 5 RETURNING id",
        "WITH gone AS (DELETE FROM sessions RETURNING id) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM sessions",
        "SELECT 1; DELETE FROM sessions",
        "SELECT 1; COMMIT; DELETE FROM sessions",
        "SELECT set_config('transaction_read_only', 'off', false)",
        "SELECT * INTO copied FROM sessions",
        "DROP VIEW session_features",
        "CREATE TEMP TABLE copied AS SELECT 1",
        "PRAGMA journal_mode = WAL",
        "UPDATE sqlite_master SET name = 'x'",
        f"ATTACH '{made}' AS other",
        f"VACUUM INTO '{made}'",
        f"COPY sessions TO '{made}'",
    ):
        with pytest.raises(InputError):
            ask(store, query)
    assert sql(address, "SELECT mos FROM session_features") == [{"mos": None}]
    assert not made.exists()


def test_a_mistake_is_named_and_an_endless_query_is_ended(store):
    with pytest.raises(InputError, match="nonesuch"):
        ask(store, "SELECT nonesuch FROM sessions")
    with pytest.raises(StoreError, match=r"over 0\.2 s"):
        ask(store, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n", 0.2)


@pytest.mark.parametrize(
    "query",
    [
        "WITH RECURSIVE c(x) AS (SELECT CAST('a' AS text) UNION ALL SELECT x || x FROM c) SELECT x FROM c",
        "WITH RECURSIVE c(x, n) AS (SELECT CAST('a' AS text), 0 UNION ALL SELECT x || x, n + 1 FROM c"
        " WHERE n < 23) SELECT x, x, x FROM c",
    ],
    ids=["one value", "several"],
)
def test_a_row_over_the_limit_is_refused(store, query):
    with pytest.raises(InputError, match="over the limit of 20 MB"):
        ask(store, query)


def test_a_result_over_the_limit_is_refused(store, monkeypatch):
    monkeypatch.setattr("storage.query.sql.MAX_RESULT_BYTES", 1000)
    with pytest.raises(InputError, match="the result is over the limit"):
        ask(
            store,
            "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 999) SELECT n FROM c",
        )
