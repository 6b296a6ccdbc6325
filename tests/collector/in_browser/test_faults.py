"""Each fault ends in a stored session with a reason and no MOS, and leaves nothing behind."""

import json
import signal
import socket
import subprocess
import threading

import psutil
import pytest

from benchmarks.testbed.cases import page
from benchmarks.testbed.clips import HEVC, HIGH
from benchmarks.testbed.packaging import package
from benchmarks.testbed.run import QOELAB, find_leftovers
from benchmarks.testbed.site import FOREVER, Hold, reply, site

pytestmark = pytest.mark.slow

WIDEVINE = '<ContentProtection schemeIdUri="urn:uuid:edef8ba9-79d6-4ace-a3c8-27dcd51d21ed"/>'


def html(body):
    return reply(200, body.encode(), Content_Type="text/html")


def assert_fault(session, status, words):
    assert (session["status"], words in (session["failure_reason"] or "")) == (status, True), session[
        "failure_reason"
    ]


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("/missing.html", "the page returned HTTP 404"),
        ("/missing.m3u8", "the manifest returned HTTP 404"),
        ("/text.html", "no video appeared on the page within 5 s"),
        ("/hung.html", "the page stopped responding"),
        ("/never.html", "the page did not answer within 5 s"),
        (page("hlsjs", "never.m3u8"), "the manifest never answered"),
        ("/broken.mp4", "the player reported an error"),
    ],
)
def test_a_service_that_plays_nothing_failed(probe, path, reason):
    with site(None, Hold("never", FOREVER)) as served:
        served.routes["/text.html"] = html("<script>alert('hello')</script><p>No video here")
        served.routes["/hung.html"] = html("<video></video><script>for (;;);</script>")
        served.routes["/broken.mp4"] = reply(200, bytes(50_000), Content_Type="video/mp4")
        session = probe.measure(served.url + path, "--timeout", "5")
    assert_fault(session, "failed", reason)
    assert (session["startup_delay_s"], session["stall_count"], session["packet_loss_pct"] or None) == (
        None,
    ) * 3


def test_a_refused_connection_failed(probe):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert_fault(
            probe.measure(f"http://127.0.0.1:{unused.getsockname()[1]}/"), "failed", "CONNECTION_REFUSED"
        )


def test_a_certificate_is_checked_by_default(probe):
    with site(package("mp4", HIGH), tls=True) as served:
        assert_fault(probe.measure(f"{served.url}/video.mp4"), "failed", "ERR_CERT")


def test_a_page_that_hangs_while_playing_failed(probe, served):
    session = probe.measure(served.url + page("hlsjs", act="hang"), "--seconds", "6")
    assert_fault(session, "failed", "stopped responding during playback")


@pytest.mark.parametrize("act", ["giveUp", "leave"])
def test_a_page_that_takes_its_video_away_failed(probe, served, act):
    session = probe.measure(served.url + page("hlsjs", act=act), "--seconds", "60", "--timeout", "6")
    assert_fault(session, "failed", "took the video away")
    assert (session["end_reason"], session["stalls"][-1]["open_at_end"]) == ("source removed", True)


def test_a_codec_that_the_browser_lacks_is_the_probes_fault(probe):
    with site(package("mp4", HEVC)) as served:
        assert_fault(probe.measure(f"{served.url}/video.mp4"), "invalid", "cannot decode")


def test_drm_that_the_browser_lacks_is_the_probes_fault(probe, served):
    manifest = (
        (served.root / "manifest.mpd").read_text().replace("<Representation", f"{WIDEVINE}<Representation")
    )
    served.routes["/drm.mpd"] = reply(200, manifest.encode(), Content_Type="application/dash+xml")
    session = probe.measure(f"{served.url}/drm.mpd", "--player", "shaka")
    assert_fault(session, "invalid", "DRM that this browser cannot play (com.widevine.alpha")


def test_a_browser_that_does_not_start_is_the_probes_fault(probe, served):
    assert_fault(
        probe.measure(f"{served.url}/master.m3u8", QOELAB_CHROME="false"), "invalid", "did not start"
    )


def while_playing(probe, served):
    """The collector, once the page says that its video plays, and its processes by role."""
    playing = threading.Event()
    served.routes["/note"] = lambda handler: (
        "playing" in handler.path and playing.set(),
        reply(204)(handler),
    )
    collector = probe.start(served.url + page("hlsjs"), "--seconds", "6")
    assert playing.wait(60)
    commands = {
        child: " ".join(child.cmdline()) for child in psutil.Process(collector.pid).children(recursive=True)
    }
    roles = {
        "browser": [
            p for p, line in commands.items() if "--remote-debugging-port" in line and "--type=" not in line
        ],
        "renderer": [p for p, line in commands.items() if "--type=renderer" in line],
        "driver": [p for p, line in commands.items() if "chromedriver" in line],
        "watchdog": [p for p, line in commands.items() if "watchdog.py" in line],
    }
    return collector, roles


@pytest.mark.parametrize(
    ("role", "number", "reason"),
    [
        ("browser", signal.SIGKILL, "the browser crashed or was killed"),
        ("renderer", signal.SIGKILL, "tab crashed"),
        ("browser", signal.SIGSTOP, "the browser stopped responding"),
    ],
)
def test_a_dead_browser_is_the_probes_fault(probe, served, role, number, reason):
    collector, roles = while_playing(probe, served)
    for process in roles[role]:
        process.send_signal(number)
    assert_fault(probe.finish(collector), "invalid", reason)


@pytest.mark.alone
def test_a_dead_driver_does_not_spoil_a_video_that_plays(probe, served):
    collector, roles = while_playing(probe, served)
    roles["driver"][0].kill()
    assert probe.finish(collector)["status"] == "ok"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_collector_that_is_stopped_leaves_nothing(probe, served, number):
    collector, roles = while_playing(probe, served)
    collector.send_signal(number)
    _, errors = collector.communicate(timeout=60)  # the watchdog holds the pipe until it is done
    assert "Traceback" not in errors
    assert find_leftovers(probe.folder) == []
    assert not any(process.is_running() for process in roles["browser"] + roles["driver"])


@pytest.mark.alone
def test_a_probe_short_of_cpu_does_not_blame_the_network(probe, served):
    hogs = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(2 * psutil.cpu_count())]
    try:
        session = probe.measure(served.url + page("hlsjs"), "--seconds", "9")
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    assert_fault(session, "invalid", "short of CPU")


def test_doctor_passes_this_machine(tmp_path):
    done = subprocess.run([QOELAB, "doctor", "--json"], cwd=tmp_path, capture_output=True, check=True)
    states = {finding["check"]: finding["state"] for finding in json.loads(done.stdout)}
    assert [states[check] for check in ("browser", "driver", "codecs", "store")] == ["ok"] * 4
    assert list(tmp_path.iterdir()) == []
