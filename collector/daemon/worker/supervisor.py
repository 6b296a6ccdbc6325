"""Runs one session's process, holds it to its deadline, and accounts for how it ended."""

import contextlib
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from collector.daemon.worker import main
from collector.daemon.worker.cleanup import remove_orphans
from collector.daemon.worker.staging import PlannedStage
from collector.derive.cleaning import clean_recording
from collector.recorder.blank import blank_recording
from collector.recorder.job import Job
from collector.recorder.visit.watch import deadline_s as visit_deadline_s
from storage.codec import unpack
from storage.errors import RecordError
from storage.recording import Fault, Recording
from storage.spool import Spool

_KEEPER_PATIENCE_S = 8
# For starting the browser, fetching the players at first use, the idle pings and the spool.
_BEYOND_THE_VISIT_S = 60


@dataclass(frozen=True)
class WorkerResult:
    """`recording` is None where the session was stopped, and not `whole` where it died."""

    recording: Recording | None
    whole: bool = False
    spooled: bool = False


class Supervisor:
    """`crash` holds the last lines that it printed, where it ended on an error of ours.

    `downloaded_bytes` is what it last said that it had fetched.
    """

    def __init__(
        self,
        job: Job,
        deadline_s: float | None,
        spool: Spool,
        scratch_prefix: str,
        setup: PlannedStage | None = None,
    ) -> None:
        self.crash: str | None = None
        self.downloaded_bytes = 0
        self._job = job
        self._deadline_s = deadline_s or visit_deadline_s(job.plan) + _BEYOND_THE_VISIT_S
        self._setup = setup
        self._spool = spool
        self._scratch_prefix = f"{scratch_prefix}{uuid.uuid4().hex[:8]}-"
        reading, writing = os.pipe()
        self._far_end, self._lifeline = os.fdopen(reading, "rb"), os.fdopen(writing, "wb")
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, on_warning: Callable[[float], None] = lambda chance: None) -> WorkerResult:
        """Returns when nothing is left of the session but its recording."""
        blank = replace(blank_recording(self._job.plan), lab=self._setup.run if self._setup else None)
        try:
            with _warnings_to(on_warning) as warnings:
                data, status, trouble = self._supervise(warnings)
        except OSError as error:
            data, status, trouble = b"", 1, f"the session's process could not be started: {error}"
        finally:
            stopped = self._lifeline.closed
            self._lifeline.close()
            self._far_end.close()
            remove_orphans(self._scratch_prefix)
        with contextlib.suppress(RecordError):
            return WorkerResult(unpack(data), whole=True, spooled=status == 0)
        if stopped:
            return WorkerResult(None)
        broken_off = replace(blank, fault=Fault("invalid", trouble))
        return WorkerResult(clean_recording(broken_off, self._job.access.secrets))

    def stop(self) -> None:
        """Ends it at once, or after its last steps where the watching is over."""
        self._lifeline.close()

    def kill(self) -> None:
        if self._process and self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _supervise(self, warnings: int) -> tuple[bytes, int, str]:
        # The job goes through a pipe, because it holds secrets and a command line is public.
        job = replace(self._job, scratch_prefix=self._scratch_prefix)
        order = pickle.dumps((job, self._setup, self._spool))
        pipes = [self._far_end.fileno(), warnings]
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", main.__name__, *map(str, pipes)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=pipes,
            env=_environment(),
            start_new_session=True,
        )
        with process:
            try:
                # The browser's keeper shares the last pipe, so this also waits until it has cleared up.
                data, errors = process.communicate(order, self._deadline_s)
            except subprocess.TimeoutExpired:
                data, errors = self._end_by_force(process)
                self._read_remarks(errors)
                late = f"the session was killed at its deadline of {self._deadline_s:g} s"
                return data, -signal.SIGKILL, late
        status, lines = process.returncode, self._read_remarks(errors)
        if status < 0:
            return data, status, f"the session's process was killed by signal {-status}"
        if lines and not data:
            self.crash = " | ".join(lines[-30:])
        return (
            data,
            status,
            f"the session's process failed: {lines[-1][:300] if lines else f'status {status}'}",
        )

    def _end_by_force(self, process: subprocess.Popen[bytes]) -> tuple[bytes, bytes]:
        self.kill()
        for patience_s in (_KEEPER_PATIENCE_S, 1):
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=patience_s)
            remove_orphans(self._scratch_prefix)
        return b"", b""

    def _read_remarks(self, errors: bytes) -> list[str]:
        """Notes the counts, and returns the other lines."""
        text, counts = (
            errors.decode(errors="replace"),
            re.compile(rf"^{main.DOWNLOADED}(\d+)\n", re.MULTILINE),
        )
        self.downloaded_bytes = max(map(int, counts.findall(text)), default=0)
        return counts.sub("", text).strip().splitlines()


@contextlib.contextmanager
def _warnings_to(on_warning: Callable[[float], None]) -> Iterator[int]:
    """A pipe, whose lines are passed on as they come."""
    reading, writing = os.pipe()

    def listen() -> None:
        with os.fdopen(reading) as lines:
            for line in lines:
                on_warning(float(line))

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        yield writing
    finally:
        os.close(writing)
        listener.join(1)


def _environment() -> dict[str, str]:
    """The browser has no use for the store's login."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("QOELAB_DB", "PG"))}
    return kept | {"TMPDIR": tempfile.gettempdir(), "OPENBLAS_NUM_THREADS": "1"}
