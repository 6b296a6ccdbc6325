"""The daemon under real faults. After each, the next run happens, and nothing is lost or left behind."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from datetime import timedelta
from pathlib import Path

import psutil
import pytest

from benchmarks.testbed.cases import page
from benchmarks.testbed.daemon import run_daemon
from benchmarks.testbed.disk import NoNamespaceError, small_disk
from benchmarks.testbed.postgres import postgres
from benchmarks.testbed.run import find_leftovers
from benchmarks.testbed.site import reply
from collector.derive.session import derive_session
from storage.recording import Fault
from storage.schema import REVISION, VERSION_TABLE
from storage.spool import Spool
from storage.store import Store
from tests.fleet import webhook
from tests.learned import starving_model
from tests.stored import NOON, measured, sql
from tests.viewing import MODEL


class Rig:
    def __init__(self, folder, served):
        self.folder, self.served = folder, served
        self.file, self.store = folder / "qoelab.toml", str(folder / "qoelab.db")
        self.finished = set()
        self._playing = threading.Event()
        (folder / "tmp").mkdir()
        served.routes["/note"] = lambda handler: (
            "playing" in handler.path and self._playing.set(),
            reply(204)(handler),
        )

    def target(self, name="news", path="/master.m3u8", every="1s", seconds=2, more=""):
        where = f'name = "{name}"\nurl = "{self.served.url}{path}"\nevery = "{every}"'
        return f'[[targets]]\n{where}\nseconds = {seconds}\ndisplay = "640x360"\n{more}\n'

    @contextlib.contextmanager
    def run(self, text=None, prefix=(), **environment):
        self.file.write_text(text or self.target())
        with run_daemon(
            self.file, self.store, prefix, **{"TMPDIR": str(self.folder / "tmp")} | environment
        ) as daemon:
            yield daemon
        assert daemon.events("text") + daemon.events("bug") == []
        self.finished |= {event["session"] for event in daemon.events("session_finished")}

    def while_playing(self):
        self._playing.clear()
        assert self._playing.wait(90)

    def sound_sessions(self):
        """The store has each finished session once and whole, and no other. Oldest first."""
        assert find_leftovers(self.folder) == []
        with Store(self.store) as store:
            sessions = [store.session(each.id) for each in reversed(store.latest(99))]
            assert sorted(session.id for session in sessions) == sorted(self.finished)
            assert sessions == [derive_session(store.recording(session.id), MODEL) for session in sessions]
            assert Spool(store.name).waiting() == []
        return sessions


@pytest.fixture
def rig(tmp_path, served):
    return Rig(tmp_path, served)


def played(session):
    """Whether it is also `ok` depends on the tests that run beside it."""
    return (session.played_s or 0) > 0


@pytest.mark.slow
def test_a_killed_browser_driver_or_worker_spoils_at_most_its_own_session(rig):
    with rig.run(rig.target(path=page("hlsjs"), seconds=5)) as daemon:
        for roles in (["browser"], ["driver"], ["watchdog", "worker"]):
            rig.while_playing()
            everyone = psutil.Process(daemon.process.pid).children(recursive=True)
            for process in [daemon.find(role)[0] for role in roles]:
                process.kill()
            daemon.next("session_finished")
            assert psutil.wait_procs(everyone, timeout=30)[1] == []
        daemon.next("session_finished")
    browser, driver, worker, after, *_ = rig.sound_sessions()
    assert (browser.status, browser.failure_reason) == ("invalid", "the browser crashed or was killed")
    assert (worker.status, worker.failure_reason) == (
        "invalid",
        "the session's process was killed by signal 9",
    )
    assert (played(driver), played(after), daemon.process.returncode) == (True, True, 0)


@pytest.mark.slow
@pytest.mark.parametrize("also", [(), ("watchdog", "worker")], ids=["alone", "with its helpers"])
def test_a_killed_daemon_leaves_nothing_and_its_successor_goes_on(rig, also):
    with rig.run(rig.target(path=page("hlsjs"), seconds=60)) as daemon:
        rig.while_playing()
        everyone = psutil.Process(daemon.process.pid).children(recursive=True)
        helpers = [daemon.find(role)[0] for role in also]
        daemon.process.send_signal(signal.SIGSTOP)
        for process in helpers:
            process.kill()
        daemon.stop(signal.SIGKILL)
    if not also:
        assert (psutil.wait_procs(everyone, timeout=30)[1], find_leftovers(rig.folder)) == ([], [])
    with rig.run() as daemon:
        daemon.next("session_stored")
    assert played(rig.sound_sessions()[0])


@pytest.mark.slow
def test_a_hung_page_and_a_hung_worker_are_ended_and_stored_as_such(rig):
    rig.served.routes["/hung.html"] = reply(
        200, b"<video></video><script>for (;;);</script>", Content_Type="text/html"
    )
    with rig.run(rig.target(path="/hung.html", more="timeout = 5")) as daemon:
        assert "stopped responding" in daemon.next("session_stored", status="failed")["failure_reason"]
        rig.file.write_text(
            rig.target("frozen", "/hung.html", every="1h", more="timeout = 600\ndeadline = 7")
        )
        daemon.process.send_signal(signal.SIGHUP)
        daemon.next("session_started", target="frozen")
        rig.file.write_text(rig.target("after"))
        daemon.process.send_signal(signal.SIGHUP)
        assert (
            "killed at its deadline of 7 s"
            in daemon.next("session_stored", target="frozen")["failure_reason"]
        )
        daemon.next("session_stored", target="after")
    assert played(rig.sound_sessions()[-1])


@pytest.mark.slow
def test_sessions_outlast_a_locked_sqlite_file_and_a_killed_daemon_in_the_spool(rig):
    with contextlib.closing(sqlite3.connect(rig.store)) as other:
        Store(rig.store, create=True).close()
        other.execute("BEGIN EXCLUSIVE")
        with rig.run() as daemon:
            assert "locked" in daemon.next("store_away")["message"]
            daemon.next("session_finished")
            daemon.stop(signal.SIGKILL)
        with rig.run() as daemon:
            daemon.next("session_finished")
            other.rollback()
            daemon.next("session_stored")
    sessions = rig.sound_sessions()
    assert played(sessions[0])
    assert played(sessions[1])


@pytest.mark.slow
def test_sessions_wait_while_postgresql_is_stopped_or_ahead_of_the_probe(rig):
    with postgres("fsync=off") as server:
        rig.store = server.new_database()
        with rig.run() as daemon:
            daemon.next("session_stored")
            server.stop("immediate")
            daemon.next("store_away")
            daemon.next("session_finished")
            server.start()
            daemon.next("store_back")
            sql(rig.store, f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
            assert "upgrade qoelab" in daemon.next("store_away")["message"]
            daemon.next("session_finished")
            sql(rig.store, f"UPDATE {VERSION_TABLE} SET version_num = '{REVISION}'")
            daemon.next("store_back")
        assert sum(map(played, rig.sound_sessions())) >= 3
        assert sql(rig.store, "SELECT stopped, spooled FROM probes") == [{"stopped": True, "spooled": 0}]
        assert server.password not in json.dumps(daemon.seen)


@pytest.fixture
def disk(tmp_path):
    try:
        with small_disk(tmp_path / "disk", 400) as made:
            (made.outside / "tmp").mkdir()
            yield made
    except NoNamespaceError:
        if os.environ.get("CI"):
            raise
        pytest.skip("a disk to fill needs user namespaces, which this machine forbids")


@pytest.mark.slow
@pytest.mark.parametrize("browser_too", [False, True])
def test_a_full_disk_loses_nothing_and_is_not_blamed_on_the_service(rig, disk, browser_too):
    rig.store = str(disk.folder / "qoelab.db")
    places = {"XDG_STATE_HOME": str(disk.folder / "state")} | (
        {"TMPDIR": str(disk.folder / "tmp")} if browser_too else {}
    )
    with rig.run(prefix=disk.prefix, **places) as daemon:
        daemon.next("session_stored")
        for _ in range(10):  # again and again, since the browser and the spool give room back
            disk.fill()
            daemon.next("session_finished")
            if daemon.events("spool_failed") and daemon.events("store_away"):
                break
        waiting = daemon.events("spool_failed")[0]["session"]
        disk.free()
        daemon.skip_to_now()
        daemon.next("session_started")
        daemon.next("session_stored", session=daemon.next("session_finished")["session"])
    assert "full" in daemon.events("store_away")[0]["message"]
    assert find_leftovers(disk.folder, disk.outside) == []
    rig.store = shutil.copy(disk.outside / "qoelab.db", rig.folder)
    sessions = {session.id: session for session in rig.sound_sessions()}
    assert "disk is full" in sessions[waiting].failure_reason if browser_too else played(sessions[waiting])
    assert played(list(sessions.values())[-1])


@pytest.mark.slow
def test_a_wrong_config_is_not_loaded_and_sigterm_ends_a_session_cleanly(rig):
    with rig.run(rig.target(path=page("hlsjs"), seconds=600)) as daemon:
        rig.while_playing()
        second = subprocess.run(
            [sys.executable, "-m", "collector", rig.file, "--db", rig.store], capture_output=True
        )
        assert (second.returncode, b"already runs" in second.stderr) == (1, True)
        rig.file.write_text(rig.target().replace("every", "evry"))
        daemon.process.send_signal(signal.SIGHUP)
        assert "the nearest is targets.every" in daemon.next("reload_failed")["message"]
        daemon.next("run_skipped")
        assert daemon.stop() == 0
    assert (rig.sound_sessions(), len(daemon.events("session_abandoned"))) == ([], 1)


def test_alerts_budget_and_retention_work_in_the_daemon_and_its_log_holds_no_secret(rig):
    old, made = measured()
    with Store(rig.store, create=True) as store:
        store.save(old, made)
    (spool := Spool(rig.store)).keep_packed("corrupt", b"?")
    rig.served.routes["/v.m3u8"] = reply(503)
    with webhook() as hook:
        text = f"""daily_budget = "100 kB"
            [probe]\nname = "{old.probe}"\n[retention]\nrecordings_days = 1
            [alerts]\nwebhook = "{hook.url}"
            [[alerts.rules]]\nkind = "failure_rate"\nabove_pct = 0\nsessions = 1
            {rig.target(path="/v.m3u8?token=S3CRETtoken&line=${LINE}", more='headers = "X-Key: ${KEY}"')}"""
        with rig.run(text, KEY="S3CRETheader", LINE="S3CR") as daemon:
            fired = hook.taken.get(timeout=120)
            rig.served.routes["/v.m3u8"] = reply(302, Location="/master.m3u8")
            assert "daily budget" in daemon.next("runs_held")["message"]
        assert (fired["state"], fired["cause"], "HTTP 503" in fired["evidence"]) == (
            "firing",
            "service",
            True,
        )
    assert "S3CR" not in json.dumps([daemon.seen, fired])
    assert any(hit.headers.get("X-Key") == "S3CRETheader" for hit in rig.served.hits)
    assert (len(daemon.events("spool_refused")), len(spool.waiting())) == (1, 1)
    with Store(rig.store) as store:
        assert "S3CR" not in repr([(store.session(each), store.recording(each)) for each in rig.finished])
        assert (set(filter(store.packed_recording, store.ids())), store.session(old.id)) == (
            rig.finished,
            old,
        )


@pytest.mark.slow
def test_a_backlog_is_judged_in_its_order_and_a_killed_session_counts_against_the_budget(rig):
    for minute, fault in enumerate((Fault("failed", "the page returned HTTP 503"), None)):
        Spool(rig.store).keep(measured(fault=fault, started_at=NOON + timedelta(minutes=minute))[1])
    rig.served.routes["/large"] = reply(200, bytes(3_000_000))
    rig.served.routes["/a.html"] = reply(
        200, b"<script>fetch('/large').then(r => r.blob())</script>", Content_Type="text/html"
    )
    rules = '[[alerts.rules]]\nkind = "failure_rate"\nabove_pct = 0\nsessions = 1\n'
    target = rig.target(path="/a.html", more="timeout = 600\ndeadline = 10")
    with rig.run(f'daily_budget = "4 MB"\n[probe]\nname = "probe-1"\n{rules}{target}') as daemon:
        assert "as of 2026-03-02 12:00 UTC" in daemon.next("alert_fired")["message"]
        daemon.next("alert_cleared")
        daemon.next("runs_held")
    assert sum(hit.path == "/large" for hit in rig.served.hits) == 1


@pytest.mark.slow
def test_an_early_warning_is_logged_while_the_video_plays_and_is_stored(rig):
    (rig.folder / "w.json").write_text(starving_model().model_dump_json())
    with rig.run('warning_model = "w.json"\n' + rig.target(seconds=3)) as daemon:
        assert daemon.next("early_warning", target="news")["chance"] == 0.881
        session_id = daemon.next("session_finished")["session"]
        daemon.next("session_stored", session=session_id)
    assert next(each for each in rig.sound_sessions() if each.id == session_id).warning_count


@pytest.mark.slow
@pytest.mark.alone
def test_once_measures_every_target_and_leaves_no_file_anywhere(rig, monkeypatch):
    monkeypatch.delenv("XDG_RUNTIME_DIR", raising=False)  # as under a service manager
    before = set(Path("/tmp").glob("pulse-*"))
    rig.file.write_text('[probe]\ntags = { isp = "A" }\n' + rig.target() + rig.target("gone", "/gone.html"))
    command = [sys.executable, "-m", "collector", rig.file, "--once", "--json", "--db", rig.store]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"TMPDIR": str(rig.folder / "tmp")})
    found = [(session["target"], session["status"], session["tags"]) for session in json.loads(done.stdout)]
    assert (done.returncode, found) == (1, [("news", "ok", {"isp": "A"}), ("gone", "failed", {"isp": "A"})])
    assert (find_leftovers(rig.folder), set(Path("/tmp").glob("pulse-*"))) == ([], before)
