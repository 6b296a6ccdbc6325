"""Our page for a bare URL. The browser gets it as if from the media's own origin, so CORS is no obstacle."""

import html
from importlib.resources import files
from string import Template
from urllib.parse import urljoin, urlsplit

from collector.players.libraries import LIBRARIES, library

FOLDER = "/.qoelab/"


def is_own(url: str) -> bool:
    return urlsplit(url).path.startswith(FOLDER)


class OwnPage:
    def __init__(self, media_url: str, player: str) -> None:
        self.player = player
        self.url = urljoin(media_url, f"{FOLDER}player.html")
        page = Template(files(__package__).joinpath("player.html").read_text(encoding="utf-8"))
        self._files = {
            "player.html": page.substitute(player=player, source=html.escape(media_url)).encode(),
            "player.js": files(__package__).joinpath("player.js").read_bytes(),
            "library.js": library(player).read_bytes() if player in LIBRARIES else b"",
        }

    def file(self, url: str) -> tuple[str, bytes]:
        """The content type and the body for one of our addresses."""
        name = url.rpartition("/")[2]
        return f"text/{'html' if name.endswith('.html') else 'javascript'}; charset=utf-8", self._files.get(
            name, b""
        )
