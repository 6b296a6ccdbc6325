"""Counts what sessions download in a day. The count is on the probe, because the store may be away."""

import contextlib
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from storage.files.atomic import replace_file
from storage.recording import Recording

_REMEMBERED = 5


@dataclass
class _Ledger:
    day: date = date.min
    used: int = 0
    sizes: dict[str, list[int]] = field(default_factory=dict)
    last_days: dict[str, date] = field(default_factory=dict)


_LEDGER = TypeAdapter(_Ledger)


class Budget:
    """A session is never cut short for it: a part of one would score otherwise than the whole."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "usage.json"
        self._ledger = _Ledger()
        with contextlib.suppress(OSError, ValidationError):
            self._ledger = _LEDGER.validate_json(self._file.read_bytes())

    @property
    def sizes(self) -> dict[str, int]:
        """What a session of each target is expected to take: the most of its last few."""
        return {name: max(sizes) for name, sizes in self._ledger.sizes.items()}

    def used(self, day: date) -> int:
        return self._ledger.used if day == self._ledger.day else 0

    def allows(self, target: str, day: date, limit: int | None) -> bool:
        return limit is None or self.used(day) + max(self._expected(target, day), 1) <= limit

    def charge(self, target: str, day: date) -> int:
        """In advance, so that a session still counts if the daemon is killed. Returns the amount."""
        expected = self._expected(target, day)
        self._add(day, expected)
        return expected

    def settle(self, target: str, day: date, charged: int, size: int) -> None:
        """`charged` is what the session was charged on this day."""
        self._ledger.sizes[target] = [*self._recent(target, day), size][-_REMEMBERED:]
        self._ledger.last_days[target] = day
        self._add(day, size - charged)

    def _expected(self, target: str, day: date) -> int:
        return max(self._recent(target, day), default=0)

    def _recent(self, target: str, day: date) -> list[int]:
        """Forgotten after a whole day without a session, or one outlier would bar a target for ever."""
        fresh = (day - self._ledger.last_days.get(target, date.min)).days <= 1
        return self._ledger.sizes[target] if fresh else []

    def _add(self, day: date, amount: int) -> None:
        self._ledger.used, self._ledger.day = max(self.used(day) + amount, 0), day
        with contextlib.suppress(OSError):  # on a full disk the count goes on in memory
            replace_file(self._file, _LEDGER.dump_json(self._ledger))


def downloaded_bytes(recording: Recording) -> int:
    """All that the page fetched, ads and scripts too. An unfinished reply has only its body's size."""
    replies = (entry["response"] for entry in recording.har["log"]["entries"] if not entry["_fromCache"])
    return sum(r["_transferSize"] if r["_transferSize"] >= 0 else r["content"]["size"] for r in replies)


def size_text(size: float) -> str:
    return f"{size / 1e9:,.2f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
