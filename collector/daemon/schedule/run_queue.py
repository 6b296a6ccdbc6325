"""The targets that are due, in the order in which they get the browser."""


class RunQueue:
    """A target waits in it at most once, and never runs beside itself."""

    def __init__(self) -> None:
        self.waiting: list[str] = []
        self.running: set[str] = set()

    def join(self, name: str) -> bool:
        """False where its previous run has not even started, and this one is dropped."""
        if name in self.waiting:
            return False
        self.waiting.append(name)
        return True

    def take(self, concurrency: int) -> str | None:
        name = next((name for name in self.waiting if name not in self.running), None)
        if name is None or len(self.running) >= concurrency:
            return None
        self.waiting.remove(name)
        self.running.add(name)
        return name
