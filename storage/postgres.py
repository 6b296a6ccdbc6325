"""A PostgreSQL connection that gives up on a server which has gone silent.

TCP's keepalives and timeouts do not notice a frozen backend or a stuck pooler, because the peer's kernel
still acknowledges. `statement_timeout` is enforced by the server that is stuck. So the client enforces a
timeout of its own.
"""

import time
from collections.abc import Generator
from typing import Any, TypeVar

import psycopg

_Result = TypeVar("_Result")


class BoundedConnection(psycopg.Connection[Any]):
    """Closes itself and raises OperationalError after `reply_timeout_s` with no byte sent or received."""

    reply_timeout_s: float

    def wait(self, gen: Generator[Any, Any, _Result], *args: Any, **kwargs: Any) -> _Result:
        """Adds the timeout to psycopg's `wait`, which resumes `gen` ten times a second even with no data."""
        return super().wait(self._until_silent(gen), *args, **kwargs)

    def _until_silent(self, operation: Generator[Any, Any, _Result]) -> Generator[Any, Any, _Result]:
        heard_at = time.monotonic()
        try:
            awaited = next(operation)
            while True:
                ready = yield awaited
                if ready:
                    heard_at = time.monotonic()
                elif time.monotonic() - heard_at > self.reply_timeout_s:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(
                        f"the server has not answered for {self.reply_timeout_s:g} s"
                    )
                awaited = operation.send(ready)
        except StopIteration as finished:
            result: _Result = finished.value
            return result
