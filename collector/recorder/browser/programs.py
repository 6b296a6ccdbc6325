"""Finds the browser and its driver. Nothing is ever downloaded."""

import os
import re
import shutil
from pathlib import Path

from collector.errors import ProbeError

_BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
_DRIVERS = ("chromedriver", "chromium.chromedriver")
_MAX_WRAPPER_BYTES = 16_384


def find_browser() -> str:
    """Returns the browser's path. Raises ProbeError where there is none."""
    browser = _find("QOELAB_CHROME", _BROWSERS)
    if browser is None:
        raise ProbeError(
            "no Chromium or Chrome was found: install one (Debian: apt install chromium chromium-driver), "
            "or give its path in QOELAB_CHROME"
        )
    return browser


def find_driver() -> str | None:
    """Returns chromedriver's path, or None where it is not installed."""
    return _find("QOELAB_CHROMEDRIVER", _DRIVERS)


def snap_name(program: str) -> str | None:
    """Returns the name of the snap (an Ubuntu package) that a program starts, or None if it starts none.

    A snap's command is a link to `snap` itself. Ubuntu's `chromium-browser` is a script that runs one.
    """
    path = Path(program)
    if path.is_symlink() and path.resolve().name == "snap":
        while path.readlink().name != "snap":
            path = path.parent / path.readlink()
        return path.name.partition(".")[0]
    with path.open("rb") as file:
        wrapper = re.search(rb"^exec \S*/snap/bin/([\w-]+)", file.read(_MAX_WRAPPER_BYTES), re.MULTILINE)
    return wrapper[1].decode() if wrapper else None


def _find(variable: str, names: tuple[str, ...]) -> str | None:
    """Returns the program that the environment variable names, or else the first of `names` that exists."""
    if chosen := os.environ.get(variable):
        if path := shutil.which(chosen):
            return path
        raise ProbeError(f"{variable} is {chosen!r}, which is not a program that can be run")
    for name in names:
        if path := shutil.which(name):
            return path
    return None
