"""Finds the browser and its driver. Nothing is ever downloaded."""

import os
import shutil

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


def find_browser() -> str:
    browser = _find("QOELAB_CHROME", _BROWSERS)
    if browser is None:
        raise ProbeError(
            "no Chromium or Chrome was found: install one (Debian: apt install chromium chromium-driver), "
            "or give its path in QOELAB_CHROME"
        )
    return browser


def find_driver() -> str | None:
    return _find("QOELAB_CHROMEDRIVER", _DRIVERS)


def _find(variable: str, names: tuple[str, ...]) -> str | None:
    if chosen := os.environ.get(variable):
        if found := shutil.which(chosen):
            return found
        raise ProbeError(f"{variable} is {chosen!r}, which is not a program that can be run")
    return next(filter(None, map(shutil.which, names)), None)
