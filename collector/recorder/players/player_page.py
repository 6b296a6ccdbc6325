"""Builds our own page for a URL that is a bare manifest or media file, and so has no page to play in.

No server holds the page. The `Interceptor` answers the browser's requests for it, as if from the media's
own origin, so that CORS is no obstacle.
"""

import html
import ipaddress
import socket
from importlib.resources import files
from string import Template
from urllib.parse import urljoin, urlsplit

from collector.media.roles import Role
from collector.recorder.players.libraries import LIBRARIES, fetch_library

PATH_PREFIX = "/.qoelab/"


class PlayerPage:
    """Holds the files of the page that plays `media_url` with one player.

    Attributes:
        player: The player's name, such as "native" or "hlsjs".
        url: The address at which the browser is to open the page.
    """

    def __init__(self, media_url: str, role: Role, player: str) -> None:
        self.player = player
        self.url = urljoin(media_url, f"{PATH_PREFIX}player.html")
        template = Template(files(__package__).joinpath("player.html").read_text(encoding="utf-8"))
        page = template.substitute(player=player, role=role, source=html.escape(media_url))
        self._files = {
            "player.html": page.encode(),
            "player.js": files(__package__).joinpath("player.js").read_bytes(),
            "library.js": fetch_library(player).read_bytes() if player in LIBRARIES else b"",
        }

    def response_for(self, url: str) -> tuple[str, bytes]:
        """Returns the content type and the body for one of the page's addresses."""
        name = url.rpartition("/")[2]
        mime_type = "text/html" if name.endswith(".html") else "text/javascript"
        return f"{mime_type}; charset=utf-8", self._files.get(name, b"")


def is_player_page_url(url: str) -> bool:
    """Returns whether `url` is the player page or one of its scripts."""
    return urlsplit(url).path.startswith(PATH_PREFIX)


def is_on_local_network(url: str) -> bool:
    """Returns whether the URL's host has only private addresses.

    The browser treats our player page as a public page, and by default blocks its requests to private hosts.
    """
    host = urlsplit(url).hostname or ""
    if host.endswith(".localhost"):
        return True
    try:
        addresses = [socket_address[0] for *_, socket_address in socket.getaddrinfo(host, None)]
    except (OSError, UnicodeError):
        return False
    return not any(ipaddress.ip_address(address).is_global for address in addresses)
