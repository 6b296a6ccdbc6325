"""Lists the stock players of the fault matrix. pages/stock_players.js sets each one up."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from collector.recorder.players.libraries import PLAYER_FILES, NpmFiles

# "http-ts" is MPEG-TS in one long HTTP reply.
StreamProtocol = Literal["hls", "dash", "http-ts"]

PLAYERS: dict[str, StreamProtocol] = {
    "native": "hls",
    "hlsjs": "hls",
    "dashjs": "dash",
    "shaka": "dash",
    "videojs": "hls",
    "xgplayer": "hls",
    "mpegts": "http-ts",
    "rxplayer": "dash",
    "vidstack": "hls",
    "clappr": "hls",
    "mux": "hls",
}
# The player's share of the page's width, as pages/stock_player.html lays it out.
INLINE_SCALE = 0.5

_HERE = Path(__file__).parent
_NPM_FILES = (
    replace(PLAYER_FILES, paths={"videojs.css": "video.js/dist/video-js.min.css"}),
    NpmFiles(
        _HERE,
        {
            "clappr.js": "@clappr/player/dist/clappr.min.js",
            "media-captions": "media-captions/dist",
            "media-icons": "media-icons/dist",
            "mpegts.js": "mpegts.js/dist/mpegts.js",
            "mux.js": "@mux/mux-player/dist/mux-player.js",
            "rxplayer.js": "rx-player/bundle.js",
            "vidstack": "vidstack/cdn/with-layouts",
            "vidstack-theme.css": "vidstack/player/styles/default/theme.css",
            "vidstack-video.css": "vidstack/player/styles/default/layouts/video.css",
            "xgplayer.css": "xgplayer/dist/index.min.css",
            "xgplayer.js": "xgplayer/dist/index.min.js",
            "xgplayer-hls.js": "xgplayer-hls/dist/index.min.js",
        },
        script="bundle",  # RxPlayer is published only as modules for a bundler.
    ),
)


def page_files() -> list[Path]:
    """Lists what the players' page needs beyond the files of every test site, fetching it at first use."""
    fetched = [files.fetch() / name for files in _NPM_FILES for name in files.paths]
    return [*(_HERE / "pages").iterdir(), *fetched]
