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

LogLine = dict[str, Any]
_TIMEOUT_S = 100
# A process has a role if its command line holds this text.
_ROLE_MARKS = {
    "worker": "worker.main",
    "watchdog": "watchdog.py",
    "browser": "--remote-debugging-port",
    "renderer": "--type=renderer",
    "driver": "chromedriver",
}


class DaemonProcess:
    """Starts a daemon, and follows its JSON log on a background thread.

    Attributes:
        seen: The log so far. A line that is not JSON becomes a "text" event, and the log's end an "exit".
    """

    def __init__(self, command: Sequence[str], environment: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        self.seen: list[LogLine] = []
        self._lines_read = 0
        self._log_changed = threading.Condition()
        self._reader = threading.Thread(target=self._listen)
        self._reader.start()

    def next(self, event: str, **fields: Any) -> LogLine:
        """Waits for the next unread line that has this event and these fields, and returns it.

        Raises:
            AssertionError: The daemon ended, or the time ran out, before it logged such a line.
        """
        expected = {"event": event} | fields
        with self._log_changed:
            line = self._log_changed.wait_for(
                lambda: self._read_until(expected) or self.events("exit"), _TIMEOUT_S
            )
        if not isinstance(line, dict):
            log = "\n".join(recent["message"] for recent in self.seen[-30:])
            raise AssertionError(f"the daemon logged no {event} with {fields}, but:\n{log}")
        return line

    def skip_to_now(self) -> None:
        """Marks the log so far as read, so that `next` finds only later lines."""
        with self._log_changed:
            self._lines_read = len(self.seen)

    def events(self, event: str) -> list[LogLine]:
        """Returns all lines so far that have this event, read or not."""
        return [line for line in self.seen if line["event"] == event]

    def find(self, role: str) -> list[psutil.Process]:
        """Returns the processes of the session under way that have this role, a key of `_ROLE_MARKS`."""
        processes = []
        for process in psutil.Process(self.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                command = " ".join(process.cmdline())
                is_browser_subprocess = role == "browser" and "--type=" in command
                if _ROLE_MARKS[role] in command and not is_browser_subprocess:
                    processes.append(process)
        return processes

    def stop(self, signal_number: int = signal.SIGTERM) -> int:
        """Sends the signal, waits for the daemon to end, and returns its exit status."""
        self.process.send_signal(signal_number)
        try:
            return self.process.wait(_TIMEOUT_S)
        finally:
            self.process.kill()
            self._reader.join()

    def _read_until(self, expected: LogLine) -> LogLine | None:
        while self._lines_read < len(self.seen):
            line = self.seen[self._lines_read]
            self._lines_read += 1
            if line.items() >= expected.items():
                return line
            if line["event"] == "exit":
                break
        return None

    def _listen(self) -> None:
        assert self.process.stderr
        with self.process.stderr as lines:
            for line in lines:
                self._add(json.loads(line) if line.startswith("{") else {"event": "text", "message": line})
        self._add({"event": "exit", "message": "(it has ended)"})

    def _add(self, line: LogLine) -> None:
        with self._log_changed:
            self.seen.append(line)
            self._log_changed.notify_all()


@contextlib.contextmanager
def run_daemon(
    config: Path, store: str, prefix: Sequence[str] = (), **environment: str
) -> Iterator[DaemonProcess]:
    """Yields a running daemon, and stops it afterwards. `prefix` goes before its command."""
    daemon = DaemonProcess(
        [*prefix, QOELAB, "run", str(config), "--json"], os.environ | {"QOELAB_DB": store} | environment
    )
    try:
        yield daemon
    finally:
        daemon.stop()
