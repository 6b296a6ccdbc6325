"""One time axis for the collector, the page and the browser."""

import time
from datetime import UTC, datetime


class SessionClock:
    """Gives every time in seconds since the last `restart`."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self._epoch = time.time()
        self._monotonic = time.monotonic()
        self._browser_zero: float | None = None
        self.started_at = datetime.fromtimestamp(self._epoch, UTC)

    def now(self) -> float:
        return time.monotonic() - self._monotonic

    def from_epoch(self, seconds: float) -> float:
        return round(seconds - self._epoch, 4)

    def align_browser(self, timestamp: float, epoch_seconds: float) -> None:
        """The Network and Media domains share a monotonic clock, which each request ties to the epoch."""
        if self._browser_zero is None:
            self._browser_zero = timestamp - (epoch_seconds - self._epoch)

    def from_browser(self, timestamp: float) -> float:
        assert self._browser_zero is not None, "the page's own request comes before any other event"
        return round(timestamp - self._browser_zero, 4)
