"""Recognises licence requests by what they carry, whatever their address.

A challenge is the message with which the browser's DRM asks for a licence. The player must send it to the
licence server, as it is or in some encoding. Challenges and request bodies stay in memory.
"""

import base64
from collections.abc import Sequence
from urllib.parse import unquote_to_bytes, urlsplit

from collector.recorder.browser.devtools import DevTools, Message
from collector.recorder.capture.network_log import Exchange, NetworkLog

# A shorter challenge, such as Widevine's two bytes that ask for a certificate, could occur in any request.
_MIN_DISTINCTIVE_BYTES = 16


class LicenceFinder:
    """Gives the role "licence" to each request that carries a challenge, as soon as it is sent.

    `challenges` is the page log's own collection, which grows as the page runs.
    """

    def __init__(self, devtools: DevTools, network: NetworkLog, challenges: Sequence[bytes]) -> None:
        self._devtools = devtools
        self._network = network
        self._challenges = challenges
        self._request_ids: set[str] = set()
        devtools.on("Network.requestWillBeSent", self._on_request)

    def _on_request(self, event: Message, session_id: str) -> None:
        exchange = self._network.by_id.get(event["requestId"])
        if not (self._challenges and exchange and exchange.is_by_script):
            return
        is_redirected_licence = exchange.request_id in self._request_ids
        if is_redirected_licence or self._holds_challenge(exchange.url.encode(errors="replace")):
            self._label(exchange)
        elif exchange.request.get("hasPostData"):
            self._devtools.send(
                "Network.getRequestPostData",
                session_id,
                lambda result: self._on_body(exchange, result),
                requestId=exchange.request_id,
            )

    def _on_body(self, exchange: Exchange, result: Message | None) -> None:
        if result and any(map(self._holds_challenge, _possible_bodies(result))):
            self._label(exchange)
            self._label(self._network.by_id[exchange.request_id])  # It may have been redirected meanwhile.

    def _holds_challenge(self, content: bytes) -> bool:
        return any(carries(content, challenge) for challenge in self._challenges)

    def _label(self, exchange: Exchange) -> None:
        """Sets the role, and drops the parts of the address that can hold the challenge or a token."""
        self._request_ids.add(exchange.request_id)
        exchange.known_role = "licence"
        url = urlsplit(exchange.url)._replace(query="", fragment="")
        if self._holds_challenge(url.path.encode(errors="replace")):
            url = url._replace(path="/")
        exchange.request = exchange.request | {"url": url.geturl()}


def carries(content: bytes, challenge: bytes) -> bool:
    """Returns whether a request's body or URL holds the challenge, in any of the usual encodings."""
    in_base64 = base64.b64encode(challenge)
    if len(challenge) < _MIN_DISTINCTIVE_BYTES:
        return bool(challenge) and (content in (challenge, in_base64) or b'"%s"' % in_base64 in content)
    encodings = (
        challenge,
        in_base64.rstrip(b"="),
        base64.urlsafe_b64encode(challenge).rstrip(b"="),
        challenge.hex().encode(),
        challenge.hex().upper().encode(),
        ",".join(map(str, challenge)).encode(),
    )
    # A form escapes characters with percent signs, and a JSON string with backslashes.
    readings = (content, unquote_to_bytes(content), content.replace(b"\\", b""))
    return any(encoding in reading for encoding in encodings for reading in readings)


def _possible_bodies(result: Message) -> list[bytes]:
    """Returns the bytes that the result of `Network.getRequestPostData` may stand for."""
    text = str(result["postData"])
    if result.get("base64Encoded"):
        return [base64.b64decode(text)]
    # Older versions of Chromium read a body that is not UTF-8 as Latin-1, and do not say so.
    return [text.encode(errors="replace"), text.encode("latin-1", errors="replace")]
