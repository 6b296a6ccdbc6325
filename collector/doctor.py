"""Checks that this machine can measure, and says how to fix what is missing. This is `qoelab doctor`.

P.1203 is the ITU standard by which sessions are scored. Its "trees" are the 20 decision trees of its random
forest. Without them, scores come from a stand-in model that approximates them.
"""

import shutil

from collector.doctor_store import Finding, check_store
from collector.errors import ProbeError
from collector.recorder.browser.chromium import MIN_VERSION, Browser, BrowserOptions, launch
from collector.recorder.browser.programs import find_browser, find_driver
from collector.recorder.browser.workspace import Workspace
from collector.recorder.capture.pinger import icmp_rtt_ms
from collector.recorder.players.libraries import are_players_cached
from scoring.p1203 import ForestError, load_model

_NEEDED_CODECS = {"H.264": 'video/mp4; codecs="avc1.640028"', "AAC": 'audio/mp4; codecs="mp4a.40.2"'}
_OTHER_CODECS = {
    "H.265": 'video/mp4; codecs="hvc1.1.6.L120.90"',
    "VP9": 'video/mp4; codecs="vp09.00.40.08"',
    "AV1": 'video/mp4; codecs="av01.0.08M.08"',
    "Opus": 'audio/mp4; codecs="opus"',
    "HLS": "application/vnd.apple.mpegurl",
}


def check_machine(store: str) -> list[Finding]:
    """Checks the browser, the players, pings, the store at the address `store`, and P.1203's trees."""
    return [*_check_browser(), _check_players(), _check_icmp(), *check_store(store), _check_trees()]


def _check_browser() -> list[Finding]:
    try:
        with Workspace() as workspace, launch(workspace, BrowserOptions()) as browser:
            version = Finding("browser", "ok", f"{browser.version} at {find_browser()}")
            return [version, _check_driver(browser), _check_codecs(browser)]
    except (ProbeError, OSError) as error:
        advice = (
            f"Install Chromium or Chrome {MIN_VERSION} or later (Debian: apt install chromium), "
            "or set QOELAB_CHROME to its path."
        )
        return [Finding("browser", "broken", str(error), advice)]


def _check_driver(browser: Browser) -> Finding:
    if browser.driver:
        return Finding("driver", "ok", f"chromedriver {browser.driver.version} at {find_driver()}")
    advice = (
        "Install the matching chromedriver (Debian: apt install chromium-driver), or set QOELAB_CHROMEDRIVER."
    )
    detail = f"videos play, but nothing is clicked or searched, since {browser.driver_problem}"
    return Finding("driver", "limited", detail, advice)


def _check_codecs(browser: Browser) -> Finding:
    mime_types = _NEEDED_CODECS | _OTHER_CODECS
    missing = [name for name, mime_type in mime_types.items() if not browser.can_play(mime_type)]
    detail = "plays " + ", ".join(name for name in mime_types if name not in missing)
    if missing:
        detail += f"; not {', '.join(missing)}"
    if _NEEDED_CODECS.keys() & missing:
        advice = "Use Google Chrome, or a Chromium built with H.264 and AAC such as Debian's."
        return Finding("codecs", "broken", detail, advice)
    if "HLS" in missing:
        advice = "Update the browser; until then a bare .m3u8 plays through hls.js, which needs npm."
        return Finding("codecs", "limited", detail, advice)
    return Finding("codecs", "ok", detail)


def _check_players() -> Finding:
    if are_players_cached():
        return Finding("players", "ok", "hls.js, dash.js and Shaka are in the cache")
    if shutil.which("npm"):
        return Finding("players", "ok", "npm will fetch hls.js, dash.js and Shaka at first use")
    return Finding(
        "players", "limited", "no npm: a bare .mpd address and --player cannot be used", "Install npm."
    )


def _check_icmp() -> Finding:
    advice = "Allow it: sudo sysctl -w net.ipv4.ping_group_range='0 2147483647'"
    try:
        rtt_ms = icmp_rtt_ms("127.0.0.1")
    except OSError:
        return Finding(
            "ICMP", "limited", "no right to ping: delay comes from TCP connects, and loss is unknown", advice
        )
    if rtt_ms is None:
        return Finding(
            "ICMP", "limited", "loopback does not answer pings", "Let ICMP echo through the firewall."
        )
    return Finding("ICMP", "ok", "pings can be sent")


def _check_trees() -> Finding:
    advice = "For exact scores, set QOELAB_P1203_FOREST to a folder of the 20 trees, or install itu-p1203."
    try:
        model = load_model()
    except ForestError as error:
        return Finding("P.1203 trees", "broken", str(error), advice)
    if model.is_standin:
        return Finding("P.1203 trees", "limited", f"scores come from {model.origin}", advice)
    return Finding("P.1203 trees", "ok", model.origin)
