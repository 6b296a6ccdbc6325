"""Keeps a copy of what video elements download by themselves, which no script in the page can see.

The bytes are taken from the browser as they arrive, so nothing is requested twice. They stay in the
session's private folder, and only until they have been indexed.
"""

import base64
import re
from pathlib import Path

from collector.media.downloads import Download
from collector.recorder.browser.devtools import DevTools, Message
from collector.recorder.capture.network_log import NetworkLog, decode_body


class ElementDownloads:
    """Writes the body of each successful request by the browser's own player to a file in `folder`."""

    def __init__(self, devtools: DevTools, network: NetworkLog, folder: Path) -> None:
        self._devtools = devtools
        self._network = network
        self._folder = folder
        self._by_request_id: dict[str, Download] = {}
        devtools.on("Network.responseReceived", self._on_response)
        devtools.on("Network.dataReceived", self._on_data)

    @property
    def downloads(self) -> list[Download]:
        return list(self._by_request_id.values())

    def _on_response(self, event: Message, session_id: str) -> None:
        request_id = event["requestId"]
        exchange = self._network.by_id.get(request_id)
        if not (exchange and exchange.is_by_element and exchange.has_content):
            return
        content_range = re.match(r"bytes (\d+)-", exchange.header("content-range"))
        file = self._folder / f"body-{len(self._by_request_id)}"
        file.touch()
        self._by_request_id[request_id] = Download(
            url=exchange.original_url,
            final_url=exchange.url,
            time_s=exchange.started_s,
            offset=int(content_range[1]) if content_range else 0,
            file=file,
        )

        def on_whole_body(result: Message | None) -> None:
            if result:
                file.write_bytes(decode_body(result))

        def on_streaming_started(result: Message | None) -> None:
            if result:
                self._append(request_id, result["bufferedData"])
            else:  # The browser refuses to stream a response that has already finished.
                self._devtools.send(
                    "Network.getResponseBody", session_id, on_whole_body, requestId=request_id
                )

        self._devtools.send(
            "Network.streamResourceContent", session_id, on_streaming_started, requestId=request_id
        )

    def _on_data(self, event: Message, session_id: str) -> None:
        if "data" in event and event["requestId"] in self._by_request_id:
            self._append(event["requestId"], event["data"])

    def _append(self, request_id: str, base64_data: str) -> None:
        with self._by_request_id[request_id].file.open("ab") as file:
            file.write(base64.b64decode(base64_data))
