"""Our page for a bare URL. The browser gets it as if from the media's own origin, so CORS is no obstacle."""

import base64
import html
from importlib.resources import files
from string import Template
from urllib.parse import urljoin, urlsplit

from collector.browser.devtools import DevTools, Message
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

    def serve(self, devtools: DevTools, tab: str) -> None:
        def answer(event: Message, session: str) -> None:
            name = event["request"]["url"].rpartition("/")[2]
            content_type = "text/html" if name.endswith(".html") else "text/javascript"
            devtools.send(
                "Fetch.fulfillRequest",
                session,
                requestId=event["requestId"],
                responseCode=200,
                responseHeaders=[{"name": "Content-Type", "value": f"{content_type}; charset=utf-8"}],
                body=base64.b64encode(self._files.get(name, b"")).decode(),
            )

        devtools.on("Fetch.requestPaused", answer)
        devtools.call(
            "Fetch.enable", tab, patterns=[{"urlPattern": f"*{FOLDER}{name}"} for name in self._files]
        )
