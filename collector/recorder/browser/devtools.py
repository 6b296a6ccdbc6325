"""Talks to the browser through the Chrome DevTools protocol."""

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

# A JSON object of the protocol: a command's parameters, its result, or an event's parameters.
Message = dict[str, Any]
EventHandler = Callable[[Message, str], None]
ResultHandler = Callable[[Message | None], None]

_CALL_TIMEOUT_S = 10.0
_BROWSER_GONE = "the browser crashed or was killed"


class DevTools:
    """Sends commands to the browser over a WebSocket, and hands its events to handlers.

    It has no thread. Messages are read only during `pump`, `pump_until` and `call`, and their handlers run
    there, one at a time. Those methods and `send` raise ProbeError once the browser is gone.

    A `session_id` addresses one tab, frame or worker. The empty one addresses the browser itself.
    """

    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        try:
            # We open the socket ourselves, because the library would use a proxy set in the environment.
            self._socket = socket.create_connection((address.hostname, address.port), _CALL_TIMEOUT_S)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._websocket = websocket.create_connection(
                url, socket=self._socket, suppress_origin=True, skip_utf8_validation=True
            )
        except (websocket.WebSocketException, OSError) as error:
            raise ProbeError(_BROWSER_GONE) from error
        self._command_ids = itertools.count(1)
        self._result_handlers: dict[int, ResultHandler] = {}
        self._event_handlers: dict[str, list[EventHandler]] = defaultdict(list)

    def close(self) -> None:
        self._socket.close()

    def on(self, event: str, handler: EventHandler) -> None:
        """Registers `handler`, which gets each event's parameters and session id after earlier handlers."""
        self._event_handlers[event].append(handler)

    def send(
        self, method: str, session_id: str = "", on_result: ResultHandler | None = None, /, **params: object
    ) -> None:
        """Sends a command without waiting. `on_result` later gets its result, or None if it was refused."""
        command_id = next(self._command_ids)
        if on_result:
            self._result_handlers[command_id] = on_result
        message: Message = {"id": command_id, "method": method, "params": params}
        if session_id:
            message["sessionId"] = session_id
        try:
            self._websocket.settimeout(_CALL_TIMEOUT_S)
            self._websocket.send(json.dumps(message))
        except (websocket.WebSocketException, OSError) as error:
            raise ProbeError(_BROWSER_GONE) from error

    def call(self, method: str, session_id: str = "", /, **params: object) -> Message:
        """Sends a command and returns its result. Raises ProbeError if it is refused or not answered."""
        results: list[Message | None] = []
        self.send(method, session_id, results.append, **params)
        if not self.pump_until(lambda: bool(results), _CALL_TIMEOUT_S):
            raise ProbeError("the browser stopped responding")
        if results[0] is None:
            raise ProbeError(f"the browser refused {method}")
        return results[0]

    def catch_up(self) -> None:
        """Handles every event that the browser has sent so far. Raises ProbeError if the browser hangs."""
        # The result is not needed. Messages arrive in order, so the reply follows all earlier events.
        self.call("Browser.getVersion")

    def pump_until(self, is_done: Callable[[], bool], timeout_s: float) -> bool:
        """Handles incoming messages until `is_done()` is true. Returns False if the timeout comes first."""
        deadline = time.monotonic() + timeout_s
        while not is_done():
            remaining_s = deadline - time.monotonic()
            if remaining_s <= 0:
                return False
            self._handle_next_message(remaining_s)
        return True

    def pump(self, seconds: float) -> None:
        """Handles incoming messages for this long."""
        self.pump_until(lambda: False, seconds)

    def _handle_next_message(self, timeout_s: float) -> None:
        try:
            self._websocket.settimeout(timeout_s)
            text = self._websocket.recv()
        except websocket.WebSocketTimeoutException:
            return
        except (websocket.WebSocketException, OSError) as error:
            raise ProbeError(_BROWSER_GONE) from error
        if not text:
            raise ProbeError(_BROWSER_GONE)
        message = json.loads(text)
        is_event = "id" not in message
        if is_event:
            for handler in self._event_handlers.get(message["method"], ()):
                handler(message.get("params", {}), message.get("sessionId", ""))
        elif on_result := self._result_handlers.pop(message["id"], None):
            on_result(message.get("result"))
