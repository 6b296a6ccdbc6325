"""Runs `qoelab measure` as a user would, in a temporary folder of its own."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import psutil

QOELAB = str(Path(sys.executable).with_name("qoelab"))


def start_measuring(folder: Path, url: str, *options: str, **environment: str) -> subprocess.Popen[str]:
    """Starts measuring `url`. The store is `folder`/qoelab.db, and temporary files go to `folder`/tmp."""
    (folder / "tmp").mkdir(exist_ok=True)
    return subprocess.Popen(
        [QOELAB, "measure", url, "--json", "--db", str(folder / "qoelab.db"), *options],
        env=os.environ | {"TMPDIR": str(folder / "tmp")} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_for_session(process: subprocess.Popen[str]) -> dict[str, Any]:
    """Waits for the measurement to end, and returns the session that it printed as JSON."""
    try:
        output, errors = process.communicate(timeout=150)
    finally:
        process.kill()
    if not output:
        raise RuntimeError(f"qoelab measure ended with {process.returncode}: {errors}")
    session: dict[str, Any] = json.loads(output)
    return session


def find_leftovers(folder: Path, seen_at: Path | None = None) -> list[str]:
    """Lists the temporary files and the processes that a measurement in `folder` has left.

    `seen_at` is where we find the folder, if it lies in another mount namespace.
    """
    left = [str(path) for path in ((seen_at or folder) / "tmp").iterdir()]
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if any(str(folder / "tmp") in text for text in (process.cwd(), *process.cmdline())):
                left.append(" ".join(process.cmdline()))
    return left
