"""Queues the targets that are due, until it is their turn to be measured."""


class RunQueue:
    """A first-in, first-out queue of target names.

    A target can have at most one run waiting and one run under way.
    """

    def __init__(self) -> None:
        self.waiting: list[str] = []
        self._running: set[str] = set()

    def put(self, name: str) -> bool:
        """Adds a run. Returns False, and drops it, if the target's previous run is still waiting."""
        if name in self.waiting:
            return False
        self.waiting.append(name)
        return True

    def pop(self, concurrency: int) -> str | None:
        """Returns the first target that may start now, if any, and counts it as running until `mark_done`."""
        name = next((name for name in self.waiting if name not in self._running), None)
        if name is None or len(self._running) >= concurrency:
            return None
        self.waiting.remove(name)
        self._running.add(name)
        return name

    def mark_done(self, name: str) -> None:
        self._running.remove(name)
