"""The browser and its driver do not inherit the capability with which the collector pings."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.user_namespaces import ORDINARY_USER, ROOT, require_user_namespaces

CAP_DAC_OVERRIDE = 1 << 1
CAP_NET_RAW = 1 << 13

# Starts a program the way a session starts the browser, and then pings. The network namespace is new, so
# only a raw socket can ping in it.
COLLECTOR = r"""
import fcntl, json, socket, struct
from collector.recorder.browser.workspace import Workspace
from collector.recorder.capture.pinger import icmp_rtt_ms

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
with socket.socket() as handle:
    fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
with Workspace() as workspace:
    status = workspace.start(["cat", "/proc/self/status"], ready=r"(?s)(CapInh.*NoNewPrivs:\s\d)")
    print(json.dumps({"status": status, "rtt_ms": icmp_rtt_ms("127.0.0.1")}))
"""


def started_under(*prefix):
    """Return the privileges of a program that the collector starts, and whether the collector can ping."""
    require_user_namespaces()
    done = subprocess.run([*prefix, sys.executable, "-c", COLLECTOR], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    fields = (line.split(":") for line in answer["status"].splitlines())
    return {name: int(value, 16) for name, value in fields}, answer["rtt_ms"] is not None


def test_ambient_capabilities_stay_with_the_collector():
    # With --keep-caps, every capability of the new namespace is ambient.
    program, pinged = started_under(*ORDINARY_USER, "--net", "--keep-caps")
    assert [program[name] for name in ("CapInh", "CapPrm", "CapEff", "CapAmb")] == [0, 0, 0, 0]
    assert pinged
    # Where user namespaces are off, Chromium's sandbox needs its set-user-ID helper.
    own_status = Path("/proc/self/status").read_text()
    assert program["NoNewPrivs"] == ("NoNewPrivs:\t1" in own_status)


@pytest.mark.parametrize(
    "restriction",
    [(), ("setpriv", "--inh-caps=+net_raw"), ("setpriv", "--bounding-set=-setpcap")],
    ids=["plain", "with an inheritable capability", "unable to shrink its bounding set"],
)
def test_root_passes_on_its_access_to_files_but_not_raw_sockets(restriction):
    program, pinged = started_under(*ROOT, "--net", *restriction)
    assert not program["CapPrm"] & CAP_NET_RAW
    assert program["CapEff"] & CAP_DAC_OVERRIDE
    assert pinged
