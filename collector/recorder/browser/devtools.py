"""A DevTools protocol connection. Handlers run one at a time, in the thread that calls `pump`."""

import itertools
import json
import socket
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import websocket

from collector.errors import ProbeError

Message = dict[str, Any]
Handler = Callable[[Message, str], None]
Reply = Callable[[Message | None], None]

_CALL_TIMEOUT_S = 10.0
_GONE = "the browser crashed or was killed"


class DevTools:
    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        try:
            # A socket of our own keeps a proxy in the environment out of this loopback connection.
            self._link = socket.create_connection((address.hostname, address.port), _CALL_TIMEOUT_S)
            self._link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._socket = websocket.create_connection(
                url, socket=self._link, suppress_origin=True, skip_utf8_validation=True
            )
        except (websocket.WebSocketException, OSError) as error:
            raise ProbeError(_GONE) from error
        self._ids = itertools.count(1)
        self._replies: dict[int, Reply] = {}
        self._handlers: dict[str, list[Handler]] = defaultdict(list)

    def close(self) -> None:
        self._link.close()

    def on(self, event: str, handler: Handler) -> None:
        """`handler` gets the event's parameters and the id of the session that raised it."""
        self._handlers[event].append(handler)

    def send(self, method: str, session: str = "", then: Reply | None = None, /, **params: object) -> None:
        """Sends a command without waiting. `then` later gets its result, or None where it was refused."""
        number = next(self._ids)
        if then:
            self._replies[number] = then
        message = {"id": number, "method": method, "params": params} | (
            {"sessionId": session} if session else {}
        )
        try:
            self._socket.settimeout(_CALL_TIMEOUT_S)
            self._socket.send(json.dumps(message))
        except (websocket.WebSocketException, OSError) as error:
            raise ProbeError(_GONE) from error

    def call(self, method: str, session: str = "", /, **params: object) -> Message:
        results: list[Message | None] = []
        self.send(method, session, results.append, **params)
        if not self.pump_until(lambda: bool(results), _CALL_TIMEOUT_S):
            raise ProbeError("the browser stopped responding")
        if results[0] is None:
            raise ProbeError(f"the browser refused {method}")
        return results[0]

    def pump_until(self, done: Callable[[], bool], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not done():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self._receive(left)
        return True

    def pump(self, seconds: float) -> None:
        self.pump_until(lambda: False, seconds)

    def _receive(self, timeout_s: float) -> None:
        try:
            self._socket.settimeout(timeout_s)
            text = self._socket.recv()
        except websocket.WebSocketTimeoutException:
            return
        except (websocket.WebSocketException, OSError) as error:
            raise ProbeError(_GONE) from error
        if not text:
            raise ProbeError(_GONE)
        message = json.loads(text)
        if "id" not in message:
            for handler in self._handlers.get(message["method"], ()):
                handler(message.get("params", {}), message.get("sessionId", ""))
        elif then := self._replies.pop(message["id"], None):
            then(message.get("result"))
