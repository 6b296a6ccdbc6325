import hashlib
import stat

import pytest

from storage.spool import Spool
from storage.store import Store
from tests.stored import measured


def test_one_file_has_one_spool_however_its_path_is_spelled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "link").symlink_to("data")
    spellings = ["data/q.db", "link/q.db", "data/../link/q.db", f"sqlite:///{tmp_path}/data/q.db"]
    assert len({Spool(spelling).folder for spelling in spellings}) == 1
    assert Spool("data/other.db").folder != Spool("data/q.db").folder


def test_one_database_has_one_spool_however_its_url_is_spelled(monkeypatch):
    monkeypatch.delenv("PGPORT", raising=False)
    spellings = ["postgresql://a@localhost/q", "postgres://b:c@LocalHost:5432/q?sslmode=require"]
    spellings += ["postgresql://127.0.0.1/q", "postgresql:///q?host=localhost"]
    assert len({Spool(spelling).folder for spelling in spellings}) == 1
    others = ["postgresql://localhost:5433/q", "postgresql://localhost/r", "postgresql://db.example/q"]
    assert len({Spool(address).folder for address in [spellings[0], *others]}) == 4


def test_what_an_earlier_release_spooled_still_waits():
    spool = Spool("postgresql://user@db.example:5432/q")
    former = spool.folder.with_name(hashlib.sha256(b"postgresql://db.example:5432/q").hexdigest()[:16])
    former.mkdir(parents=True)
    (file := former / f"{'a' * 32}.json.gz").touch()
    assert (spool.waiting(), spool.folders_of_other_stores()) == ([file], [])


@pytest.mark.usefixtures("usual_umask")
def test_a_new_store_and_its_spool_are_private(tmp_path):
    with Store(tmp_path / "q.db", create=True) as store:
        file = Spool(store.address).keep(measured()[1])
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "q.db", file, file.parent)]
    assert modes == [0o600, 0o600, 0o700]
