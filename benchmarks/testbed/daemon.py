"""Runs `qoelab run` as an operator would, reads its log, and reaches its processes."""

import contextlib
import json
import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil

from benchmarks.testbed.run import QOELAB

Event = dict[str, Any]
_PATIENCE_S = 100


class Running:
    """`seen` is the log so far. `next` goes through it once, so each call finds a later event."""

    def __init__(self, command: Sequence[str], environment: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        self.seen: list[Event] = []
        self._read = 0
        self._news = threading.Condition()
        self._reader = threading.Thread(target=self._listen)
        self._reader.start()

    def next(self, event: str, **fields: Any) -> Event:
        def found() -> Event | None:
            while self._read < len(self.seen):
                self._read += 1
                if (line := self.seen[self._read - 1]).items() >= ({"event": event} | fields).items():
                    return line
                if line["event"] == "exit":
                    break
            return None

        with self._news:
            line = self._news.wait_for(lambda: found() or self.events("exit"), _PATIENCE_S)
        if not isinstance(line, dict):
            log = "\n".join(each["message"] for each in self.seen[-30:])
            raise AssertionError(f"the daemon logged no {event} with {fields}, but:\n{log}")
        return line

    def skip_to_now(self) -> None:
        with self._news:
            self._read = len(self.seen)

    def events(self, event: str) -> list[Event]:
        return [line for line in self.seen if line["event"] == event]

    def find(self, role: str) -> list[psutil.Process]:
        """The processes of the session under way: worker, keeper, browser, renderer or driver."""
        marks = {
            "worker": "worker.main",
            "keeper": "watchdog.py",
            "browser": "--remote-debugging-port",
            "renderer": "--type=renderer",
            "driver": "chromedriver",
        }
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                line = " ".join(child.cmdline())
                if marks[role] in line and not (role == "browser" and "--type=" in line):
                    found.append(child)
        return found

    def stop(self, number: int = signal.SIGTERM) -> int:
        self.process.send_signal(number)
        try:
            return self.process.wait(_PATIENCE_S)
        finally:
            self.process.kill()
            self._reader.join()

    def _listen(self) -> None:
        assert self.process.stderr
        with self.process.stderr as lines:
            for line in lines:
                self._add(json.loads(line) if line.startswith("{") else {"event": "text", "message": line})
        self._add({"event": "exit", "message": "(it has ended)"})

    def _add(self, line: Event) -> None:
        with self._news:
            self.seen.append(line)
            self._news.notify_all()


@contextlib.contextmanager
def running(config: Path, store: str, prefix: Sequence[str] = (), **environment: str) -> Iterator[Running]:
    daemon = Running(
        [*prefix, QOELAB, "run", str(config), "--json"], os.environ | {"QOELAB_DB": store} | environment
    )
    try:
        yield daemon
    finally:
        daemon.stop()
