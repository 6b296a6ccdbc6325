"""The lab for real: namespaces, packets and the browser."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from benchmarks.link import answered_rtts, measure_link
from benchmarks.testbed.run import QOELAB, find_leftovers
from collector.lab.emulation.testbed import why_no_packet_link
from tests.stored import sql

pytestmark = pytest.mark.slow

RUNG = "640x360@2000"
VIDEO = ("--rung", RUNG, "--content", "busy", "--seconds", "3")


@pytest.fixture
def _packets():
    if reason := why_no_packet_link():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"there is no packet link here: {reason}")


def start(folder, *arguments, prefix=(), **environment):
    (folder / "tmp").mkdir(exist_ok=True)
    environment = os.environ | {"TMPDIR": str(folder / "tmp")} | environment
    command = [*prefix, QOELAB, "lab", *map(str, arguments)]
    return subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def measure(folder, *options):
    output, errors = start(folder, "measure", *VIDEO, "--display", "640x360", "--json", *options).communicate(
        timeout=150
    )
    assert (bool(output), find_leftovers(folder)) == (True, []), errors
    return json.loads(output)


@pytest.mark.alone
@pytest.mark.usefixtures("_packets")
@pytest.mark.parametrize("jitter_ms", [0, 0.01], ids=["netem if there is one", "the relay"])
def test_ping_and_tcp_both_feel_the_link(jitter_ms):
    found = measure_link(20, 6, kbps=4000, rtt_ms=40, queue_ms=200, jitter_ms=jitter_ms)
    assert 40 - 5 * jitter_ms <= min(answered_rtts(found["idle_ms"])) < 42
    assert max(answered_rtts(found["loaded_ms"])) > 120
    assert found["kbps"] == pytest.approx(4000, rel=0.05)


@pytest.mark.usefixtures("_packets")
def test_it_needs_no_root_and_nothing_but_the_server_can_be_reached_from_inside(served, tmp_path):
    ordinary = ("unshare", "--map-user=1000", "--map-group=1000") if os.geteuid() == 0 else ()
    script = f"""
import os, socket, urllib.request
print(sorted(name for _, name in socket.if_nameindex()), len(open("/proc/net/route").readlines()) - 1)
print(socket.socket().connect_ex(("127.0.0.1", {served.url.rpartition(":")[2]})) != 0)
print(urllib.request.urlopen(os.environ["QOELAB_LAB_URL"] + "/master.m3u8").read(7).decode())
raise SystemExit(7)"""
    inside = start(
        tmp_path,
        "exec",
        *VIDEO,
        "--link",
        "dsl",
        "--",
        sys.executable,
        "-c",
        script,
        prefix=ordinary,
        http_proxy=served.url,
    )
    assert inside.communicate(timeout=150)[0].splitlines() == ["['lab0', 'lo'] 1", "True", "#EXTM3U"]
    assert (inside.returncode, served.hits) == (7, [])


@pytest.mark.alone
@pytest.mark.usefixtures("_packets")
def test_a_session_holds_the_true_conditions_beside_the_measured_ones(tmp_path):
    session = measure(tmp_path, "--kbps", "3000", "--rtt-ms", "60", "--congestion-control", "reno")
    truth = [session[f"lab_{name}"] for name in ("kbps", "rtt_ms", "loss_pct", "congestion_control")]
    assert (session["status"], session["ping_method"], truth) == ("ok", "icmp", [3000, 60, 0, "reno"])
    assert session["lab_shaping"] in ("netem", "packets")
    assert 60 <= session["idle_rtt_ms"] < session["rtt_ms"]
    assert session["throughput_kbps"] < 3000
    assert sum(rate["media_bytes"] for rate in session["rates"]) > 0


@pytest.mark.alone
@pytest.mark.usefixtures("_packets")
def test_the_browser_plays_over_the_kernels_link_less_its_netem(tmp_path, monkeypatch):
    """Many kernels lack netem, so this hangs tbf on the veth pair by itself."""
    (tmp_path / "sitecustomize.py").write_text(
        "from collector.lab.emulation import netem\n"
        "netem._add_netem, netem._NETEM = (lambda *_, **__: None), netem._ROOT - 1"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    session = measure(tmp_path, "--kbps", "3000")
    assert (session["status"], session["lab_shaping"], session["ping_method"]) == ("ok", "netem", "icmp")
    assert 2000 < session["throughput_kbps"] < 3000


def test_a_paced_session_says_so_and_has_no_ping_figures(tmp_path):
    session = measure(tmp_path, "--link", "satellite", "--paced")
    assert (session["lab_shaping"], session["pings"], session["startup_delay_s"] > 2 * 0.62) == (
        "paced",
        [],
        True,
    )
    for name in ("rtt_ms", "packet_loss_pct", "lab_loss_pct", "lab_congestion_control"):
        assert (session[name], "paced its replies" in session["unknown"][name]) == (None, True)


@pytest.mark.alone
@pytest.mark.usefixtures("_packets")
def test_a_campaign_outlasts_a_dead_relay_ctrl_c_and_kill_9(tmp_path):
    (tmp_path / "c.toml").write_text(
        f'draws = 1\nseconds = 3\ndisplay = "640x360"\ncontents = "busy"\nplayers = ["hlsjs", "dashjs"]\n'
        f'ladders.one = "{RUNG}"\n[[links]]\npreset = "dsl"'
    )

    def under_way():
        """The campaign's process, and all below it, once its browser runs."""
        process = start(tmp_path, "compare", "c.toml", "--json")
        while process.poll() is None and not any((tmp_path / "tmp").glob("*/profile/DevToolsActivePort")):
            time.sleep(0.05)
        return process, psutil.Process(process.pid).children(recursive=True)

    for number, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        process, below = under_way()
        process.send_signal(number)
        errors = process.communicate(timeout=60)[1]
        assert (process.returncode, "Traceback" in errors) == (status, False)
        assert (psutil.wait_procs(below, timeout=30)[1], find_leftovers(tmp_path)) == ([], [])

    process, below = under_way()
    workers = [each for each in below if "collector.daemon.worker.main" in each.cmdline()]
    next(each for each in workers if each.parent() in workers and each.children()).kill()
    output, errors = process.communicate(timeout=200)
    assert process.returncode == 0, errors
    assert [(variant["name"], variant["sessions"]) for variant in json.loads(output)["variants"]] == [
        ("dashjs", 1),
        ("hlsjs", 1),
    ]
    stored = sql(tmp_path / "qoelab.db", "SELECT status, failure_reason FROM sessions ORDER BY started_at")
    assert [each["status"] for each in stored] == ["invalid", "ok", "ok"]
    assert "link broke down" in stored[0]["failure_reason"]
    assert start(tmp_path, "compare", "c.toml", "--json").communicate(timeout=60)[0] == output
