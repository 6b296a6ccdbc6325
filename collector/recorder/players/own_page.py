"""Our page for a bare URL. The browser gets it as if from the media's own origin, so CORS is no obstacle."""

import html
import ipaddress
import socket
from importlib.resources import files
from string import Template
from urllib.parse import urljoin, urlsplit

from collector.media.roles import Role
from collector.recorder.players.libraries import LIBRARIES, library

FOLDER = "/.qoelab/"


def is_own(url: str) -> bool:
    return urlsplit(url).path.startswith(FOLDER)


def is_on_local_network(url: str) -> bool:
    """The browser takes our page for a public one, and would keep it from a stream on a private address."""
    host = urlsplit(url).hostname or ""
    try:
        found = [] if host.endswith(".localhost") else socket.getaddrinfo(host, None)
    except (OSError, UnicodeError):
        return False
    return not any(ipaddress.ip_address(address[4][0]).is_global for address in found)


class OwnPage:
    def __init__(self, media_url: str, role: Role, player: str) -> None:
        self.player = player
        self.url = urljoin(media_url, f"{FOLDER}player.html")
        page = Template(files(__package__).joinpath("player.html").read_text(encoding="utf-8"))
        self._files = {
            "player.html": page.substitute(player=player, role=role, source=html.escape(media_url)).encode(),
            "player.js": files(__package__).joinpath("player.js").read_bytes(),
            "library.js": library(player).read_bytes() if player in LIBRARIES else b"",
        }

    def file(self, url: str) -> tuple[str, bytes]:
        """The content type and the body for one of our addresses."""
        name = url.rpartition("/")[2]
        return f"text/{'html' if name.endswith('.html') else 'javascript'}; charset=utf-8", self._files.get(
            name, b""
        )
