"""Third-party players, which npm brings into the cache at first use, as pinned in the lock file."""

import hashlib
import shutil
import subprocess
from pathlib import Path

from collector.cache import cache_folder, cache_path
from collector.errors import ProbeError

LIBRARIES = {
    "hlsjs": "hls.js/dist/hls.min.js",
    "dashjs": "dashjs/dist/modern/umd/dash.all.min.js",
    "shaka": "shaka-player/dist/shaka-player.compiled.js",
    "videojs": "video.js/dist/video.min.js",
}
PLAYERS = ("native", *LIBRARIES)
_HERE = Path(__file__).parent
_TIMEOUT_S = 300


def library(player: str) -> Path:
    return cache_folder(_cache_name(), _install) / f"{player}.js"


def is_cached() -> bool:
    return cache_path(_cache_name()).is_dir()


def _cache_name() -> str:
    return f"players-{hashlib.sha256((_HERE / 'package-lock.json').read_bytes()).hexdigest()[:16]}"


def _install(folder: Path) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise ProbeError("this stream needs a JavaScript player, which npm fetches once: install npm")
    for name in ("package.json", "package-lock.json"):
        shutil.copyfile(_HERE / name, folder / name)
    command = [npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
    try:
        subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True, timeout=_TIMEOUT_S)
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        cause = " ".join(str(error.stderr or "it timed out").split())[:300]
        raise ProbeError(f"npm could not fetch the JavaScript players: {cause}") from error
    for player, path in LIBRARIES.items():
        (folder / "node_modules" / path).rename(folder / f"{player}.js")
    shutil.rmtree(folder / "node_modules")
