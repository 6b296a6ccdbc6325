import sys

import pytest

from storage.errors import StoreAddressError, StoreError
from storage.store import Store


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("postgresql://qoelab:hunter2@127.0.0.1:{port}/postgres", "password authentication failed"),
        ("postgres://qoelab@127.0.0.1:{port}/postgres?password=hunter2", "password authentication failed"),
        ("postgresql://qoelab:a@hunter2@127.0.0.1:{port}/postgres", "%40"),
        ("postgresql://qoelab:hunter2@127.0.0.1:{port}", "names no database"),
        ("postgresql://qoelab:hunter2@127.0.0.1:port/postgres", "malformed"),
        ("postgresql://qoelab:hunter2@127.0.0.1:{port}/postgres?sslmod=require", "URL has an invalid"),
        ("host=127.0.0.1 password=hunter2", "as a URL"),
        ("postgresql:/qoelab:hunter2@127.0.0.1/postgres", "as a URL"),
        ("mysql://qoelab:hunter2@127.0.0.1/qoelab", "SQLite or PostgreSQL"),
    ],
)
def test_an_error_names_its_cause_and_never_the_password(server, form, words):
    with pytest.raises(StoreError, match=words) as raised:
        Store(form.format(port=server.port), create=True)
    assert "hunter2" not in str(raised.value)


def test_a_missing_extra_gives_its_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(StoreAddressError, match=r"pip install '\.\[postgres\]'"):
        Store("postgresql://127.0.0.1/qoelab")


def test_a_new_login_is_the_same_store_and_so_the_same_spool(server, monkeypatch):
    address = server.new_database()
    monkeypatch.setenv("PGPASSWORD", server.password)
    with Store(address, create=True) as one, Store(address.replace(f":{server.password}", "")) as other:
        assert one.name == other.name
