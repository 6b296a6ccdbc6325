import json
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from qoelab.cli import app
from storage.address import is_sqlite
from storage.fleet.alerts import fire, open_alerts
from storage.schema import SESSION_PARTS
from storage.spool import Spool
from tests.fleet import alert
from tests.stored import add, measured, row, sql


@pytest.fixture
def delete(store, address):
    for session_id, target in (("aa11", "films"), ("aa22", "films"), ("bb33", "news")):
        session, made = measured(id=session_id, title=f"title of {session_id}")
        store.save(replace(session, target=target), made)
    return lambda *arguments, typed=None: CliRunner().invoke(
        app, ["delete", *arguments, "--db", address], input=typed, catch_exceptions=False
    )


def test_all_that_belongs_to_a_session_goes_and_nothing_else(delete, store, address):
    kept = store.session("bb33")
    fire(store, replace(alert(session_id="aa11"), evidence="title of aa11"))
    Spool(address).keep(store.recording("aa11"))
    result = delete("--target", "films", "--json", typed="y\n")
    assert (json.loads(result.stdout)["deleted"], "Delete 2 of the 3 sessions" in result.stderr) == (2, True)
    assert (store.ids(), store.session("bb33"), Spool(address).waiting()) == (["bb33"], kept, [])
    for table in SESSION_PARTS:
        assert sql(address, f"SELECT * FROM {table.name} WHERE session_id <> 'bb33'") == []
    assert [each.session_id for each in open_alerts(store)] == [None]
    if is_sqlite(store.url):
        content = Path(store.name).read_bytes()
        assert (b"aa11" in content, b"title of bb33" in content) == (False, True)


@pytest.mark.parametrize(
    ("arguments", "typed", "status"),
    [(["aa11"], "n\n", 1), (["aa11"], "", 1), (["--yes"], "", 2), (["bb", "aa", "--yes"], "", 2)],
    ids=["no", "no answer", "no choice", "an ambiguous id"],
)
def test_nothing_goes_without_a_clear_choice_and_a_yes(delete, store, arguments, typed, status):
    assert (delete(*arguments, typed=typed).exit_code, store.count()) == (status, 3)


def test_ids_and_filters_must_both_fit_and_the_sample_goes_only_by_name(delete, store):
    add(store, row(id="cc44", probe="sample", origin="sample"))
    delete("aa11", "bb33", "--target", "news", "--yes")
    assert sorted(store.ids()) == ["aa11", "aa22", "cc44"]
    delete("--status", "ok", "--yes")
    assert store.ids() == ["cc44"]


def test_a_threshold_or_a_time_zone_alone_chooses_nothing_to_delete(store, address):
    add(store, row())
    arguments = ["delete", "--good-mos", "3", "--timezone", "Europe/Berlin", "--yes", "--db", address]
    assert (CliRunner().invoke(app, arguments).exit_code, store.count()) == (2, 1)


def test_a_limit_of_a_good_session_is_refused_where_it_would_choose_nothing(store, address):
    add(store, row(mos=4.7))
    words = ["delete", "--probe", "p1", "--good-mos", "4", "--yes", "--db", address]
    assert (CliRunner().invoke(app, words).exit_code, store.count()) == (2, 1)
