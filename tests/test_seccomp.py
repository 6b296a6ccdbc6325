"""The container's seccomp profile denies by default, and Chromium's sandbox still works under it."""

import errno
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests import seccomp
from tests.user_namespaces import ORDINARY_USER, require_user_namespaces

PROFILE = Path(__file__).parents[1] / "deploy" / "seccomp.json"

# Docker denies these to a container without capabilities, whatever their arguments.
DENIED_BY_DOCKER = """
    acct add_key bpf clock_settime delete_module fanotify_init finit_module fsconfig fsmount fsopen fspick
    get_mempolicy init_module io_uring_enter io_uring_register io_uring_setup ioperm iopl kcmp kexec_file_load
    kexec_load keyctl mbind migrate_pages mount mount_setattr move_mount move_pages open_by_handle_at
    open_tree perf_event_open pidfd_getfd pivot_root process_madvise quotactl quotactl_fd reboot request_key
    set_mempolicy setdomainname sethostname setns settimeofday swapoff swapon syslog umount2 userfaultfd
    vhangup
"""

OPEN_SOCKET = """
import socket, sys
try:
    socket.socket(getattr(socket, sys.argv[1]), getattr(socket, sys.argv[2])).close()
    print(0)
except OSError as error:
    print(error.errno)
"""

# Starts the browser, and prints how many process namespaces below ours each renderer is.
START_BROWSER = """
import contextlib, json, re, psutil
from pathlib import Path
from collector.recorder.browser.chromium import BrowserOptions, launch
from collector.recorder.browser.workspace import Workspace

def depth(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return len(re.search("NSpid:(.*)", status)[1].split())

with Workspace() as workspace, launch(workspace, BrowserOptions(640, 360)) as browser:
    plays = browser.can_play("video/mp4")
    renderers = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error, OSError):
            if "--type=renderer" in " ".join(process.cmdline()):
                renderers.append(depth(process) - depth(psutil.Process()))
    print(json.dumps({"plays": plays, "driver_problem": browser.driver_problem, "renderers": renderers}))
"""


def run_under_profile(*command):
    """Run a command as the container does: as an ordinary user with no capabilities, under the profile."""
    require_user_namespaces()
    loader = [sys.executable, "-P", seccomp.__file__, PROFILE]
    return subprocess.run([*ORDINARY_USER, *loader, *command], capture_output=True, text=True)


def test_the_profile_denies_by_default():
    profile = json.loads(PROFILE.read_text())
    allowing = [rule for rule in profile["syscalls"] if rule["action"] != "SCMP_ACT_ERRNO"]
    allowed = {name for rule in allowing for name in rule["names"]}
    with_any_arguments = {name for rule in allowing if "args" not in rule for name in rule["names"]}
    assert profile["defaultAction"] == "SCMP_ACT_ERRNO"
    assert allowed & set(DENIED_BY_DOCKER.split()) == set()
    # A filter cannot read the arguments of clone3 and socketcall, so either would undo the other rules.
    assert with_any_arguments & {"clone", "clone3", "personality", "socket", "socketcall", "unshare"} == set()


@pytest.mark.parametrize(
    ("family", "kind", "error"),
    [
        ("AF_INET", "SOCK_STREAM", 0),
        ("AF_ALG", "SOCK_SEQPACKET", errno.EPERM),
        ("AF_VSOCK", "SOCK_STREAM", errno.EPERM),
    ],
)
def test_only_ordinary_sockets_can_be_opened(family, kind, error):
    done = run_under_profile(sys.executable, "-c", OPEN_SOCKET, family, kind)
    assert done.stdout.strip() == str(error), done.stderr


def test_a_user_namespace_does_not_bring_a_mount_namespace_with_it():
    assert run_under_profile("unshare", "--user", "true").returncode == 0
    refused = run_under_profile("unshare", "--user", "--mount", "--propagation=unchanged", "true")
    assert refused.returncode != 0


def test_the_browser_runs_with_its_sandbox_under_the_profile():
    done = run_under_profile(sys.executable, "-c", START_BROWSER)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["plays"]
    assert found["driver_problem"] is None
    assert found["renderers"]
    assert min(found["renderers"]) > 0
