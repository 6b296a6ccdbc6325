"""Command prefixes that give a test the user and the capabilities that it needs, whoever runs it."""

import os
import shutil
import subprocess

import pytest

ORDINARY_USER = ("unshare", "--map-user=1000", "--map-group=1000")
ROOT = ("unshare", "--map-root-user")


def require_user_namespaces():
    """Skip the test where the user cannot make namespaces. In CI, fail it instead."""
    trial = [*ORDINARY_USER, "--net", "true"]
    if shutil.which("unshare") and subprocess.run(trial, capture_output=True).returncode == 0:
        return
    reason = "this test needs Linux's user namespaces"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
