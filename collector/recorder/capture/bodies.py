"""Keeps a copy of what the browser's own player downloads, which no script in the page can see.

The bytes are taken from the browser as they arrive, so nothing is requested twice. They stay in the
session's private folder, and only until they have been indexed.
"""

import base64
import re
from pathlib import Path

from collector.media.downloads import Download
from collector.recorder.browser.devtools import DevTools, Message
from collector.recorder.capture.network_log import NetworkLog


def body_of(result: Message) -> bytes:
    """Returns the bytes in the result of `Network.getResponseBody`."""
    if result["base64Encoded"]:
        return base64.b64decode(result["body"])
    return str(result["body"]).encode(errors="replace")


class Bodies:
    def __init__(self, devtools: DevTools, network: NetworkLog, folder: Path) -> None:
        self._devtools = devtools
        self._network = network
        self._folder = folder
        self._downloads: dict[str, Download] = {}
        devtools.on("Network.responseReceived", self._responded)
        devtools.on("Network.dataReceived", self._received)

    @property
    def downloads(self) -> list[Download]:
        return list(self._downloads.values())

    def _responded(self, event: Message, session: str) -> None:
        request = event["requestId"]
        exchange = self._network.by_id.get(request)
        if not exchange or exchange.type != "Media" or exchange.status not in (200, 206):
            return
        content_range = re.match(r"bytes (\d+)-", exchange.header("content-range"))
        file = self._folder / f"body-{len(self._downloads)}"
        file.touch()
        self._downloads[request] = Download(
            url=exchange.asked_url,
            final_url=exchange.url,
            time_s=exchange.started_s,
            offset=int(content_range[1]) if content_range else 0,
            file=file,
        )

        def whole(result: Message | None) -> None:
            if result:
                file.write_bytes(body_of(result))

        def streaming(result: Message | None) -> None:
            if result:
                self._append(request, result["bufferedData"])
            else:  # it had already finished
                self._devtools.send("Network.getResponseBody", session, whole, requestId=request)

        self._devtools.send("Network.streamResourceContent", session, streaming, requestId=request)

    def _received(self, event: Message, session: str) -> None:
        if "data" in event and event["requestId"] in self._downloads:
            self._append(event["requestId"], event["data"])

    def _append(self, request: str, data: str) -> None:
        with self._downloads[request].file.open("ab") as file:
            file.write(base64.b64decode(data))
