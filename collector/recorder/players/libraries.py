"""Fetches third-party JavaScript players with npm at first use, as pinned in a lock file, and caches them."""

import hashlib
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from collector.errors import ProbeError
from collector.recorder.cache import cache_folder, cache_path

# Each player's script, as a path under node_modules.
LIBRARIES = {
    "hlsjs": "hls.js/dist/hls.min.js",
    "dashjs": "dashjs/dist/modern/umd/dash.all.min.js",
    "shaka": "shaka-player/dist/shaka-player.compiled.js",
    "videojs": "video.js/dist/video.min.js",
}
PLAYERS = ("native", *LIBRARIES)
_PROJECT_FILES = ("package.json", "package-lock.json")
_NPM_TIMEOUT_S = 300


@dataclass(frozen=True)
class NpmFiles:
    """Extracts a set of files from npm packages, and caches them.

    Attributes:
        project: The folder with package.json and its lock file.
        paths: For each name in the cache, the file or folder under node_modules that it is taken from.
        script: A script in package.json that is run after the install, such as a bundler.
    """

    project: Path
    paths: Mapping[str, str]
    script: str | None = None

    def fetch(self) -> Path:
        """Returns the folder that holds the files, and installs them first if it is missing.

        Raises:
            ProbeError: npm is not installed, or fails.
        """
        return cache_folder(self._cache_name(), self._install)

    def is_installed(self) -> bool:
        return cache_path(self._cache_name()).is_dir()

    def _cache_name(self) -> str:
        """Returns a folder name that changes with the pinned versions and with the choice of files."""
        digest = hashlib.sha256(repr((self.paths, self.script)).encode())
        for name in _PROJECT_FILES:
            digest.update((self.project / name).read_bytes())
        return f"players-{digest.hexdigest()[:16]}"

    def _install(self, folder: Path) -> None:
        for name in _PROJECT_FILES:
            shutil.copyfile(self.project / name, folder / name)
        _run_npm(folder, "ci", "--ignore-scripts", "--no-audit", "--no-fund")
        if self.script:
            _run_npm(folder, "run", self.script)
        for name, path in self.paths.items():
            (folder / "node_modules" / path).rename(folder / name)
        shutil.rmtree(folder / "node_modules")


PLAYER_FILES = NpmFiles(Path(__file__).parent, {f"{player}.js": path for player, path in LIBRARIES.items()})


def fetch_library(player: str) -> Path:
    """Returns the path of the script of one of `LIBRARIES`, and fetches it first if need be."""
    return PLAYER_FILES.fetch() / f"{player}.js"


def are_players_cached() -> bool:
    """Returns whether the players can be used without running npm."""
    return PLAYER_FILES.is_installed()


def _run_npm(folder: Path, *arguments: str) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise ProbeError("this stream needs a JavaScript player, which npm fetches once: install npm")
    command = [npm, *arguments, "--loglevel=error"]
    try:
        subprocess.run(
            command, cwd=folder, check=True, capture_output=True, text=True, timeout=_NPM_TIMEOUT_S
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        cause = " ".join(str(error.stderr or "it timed out").split())[:300]
        raise ProbeError(f"npm could not fetch the JavaScript players: {cause}") from error
