"""Runs one session's process, holds it to its deadline, and accounts for how it ended."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import uuid
from dataclasses import dataclass, replace

from collector.blank import blank_recording
from collector.daemon import logs
from collector.daemon.child.litter import clear_away
from collector.daemon.config.loading import Target
from storage.codec import unpack
from storage.errors import RecordError
from storage.recording import Fault, Recording

_WORKER = "collector.daemon.child.worker"
_KEEPER_PATIENCE_S = 8


@dataclass(frozen=True)
class Outcome:
    """`recording` is None where the daemon stopped the session, and not `whole` where it died."""

    recording: Recording | None
    whole: bool = False
    spooled: bool = False


class Child:
    def __init__(self, target: Target, store_name: str, scratch_prefix: str) -> None:
        self.target = target
        self._store_name = store_name
        self._scratch_prefix = f"{scratch_prefix}{uuid.uuid4().hex[:8]}-"
        reading, writing = os.pipe()
        self._far_end, self._lifeline = os.fdopen(reading, "rb"), os.fdopen(writing, "wb")
        self._process: subprocess.Popen[bytes] | None = None

    def run(self) -> Outcome:
        """Returns when nothing is left of the session but its recording."""
        blank = blank_recording(self.target.job.plan)
        try:
            data, status, trouble = self._supervise()
        except OSError as error:
            data, status, trouble = b"", 1, f"the session's process could not be started: {error}"
        finally:
            stopped = self._lifeline.closed
            self._lifeline.close()
            self._far_end.close()
            clear_away(self._scratch_prefix)
        with contextlib.suppress(RecordError):
            return Outcome(unpack(data), whole=True, spooled=status == 0)
        return Outcome(None if stopped else replace(blank, fault=Fault("invalid", logs.scrubbed(trouble))))

    def stop(self) -> None:
        """Ends it at once, or after its last steps where the watching is over."""
        self._lifeline.close()

    def kill(self) -> None:
        if self._process and self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _supervise(self) -> tuple[bytes, int, str]:
        # The job goes through a pipe, because it holds secrets and a command line is public.
        job = replace(self.target.job, scratch_prefix=self._scratch_prefix)
        order = pickle.dumps((job, self._store_name))
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", _WORKER, str(self._far_end.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[self._far_end.fileno()],
            env=_environment(),
            start_new_session=True,
        )
        with process:
            try:
                # The browser's keeper shares the last pipe, so this also waits until it has cleared up.
                data, errors = process.communicate(order, self.target.deadline_s)
            except subprocess.TimeoutExpired:
                data = self._end_by_force(process)
                late = f"the session was killed at its deadline of {self.target.deadline_s:g} s"
                return data, -signal.SIGKILL, late
        status, lines = process.returncode, errors.decode(errors="replace").strip().splitlines()
        if status < 0:
            return data, status, f"the session's process was killed by signal {-status}"
        if lines and not data:
            logs.error("crash", f"{self.target.name}: {' | '.join(lines[-30:])}", target=self.target.name)
        return (
            data,
            status,
            f"the session's process failed: {lines[-1][:300] if lines else f'status {status}'}",
        )

    def _end_by_force(self, process: subprocess.Popen[bytes]) -> bytes:
        self.kill()
        for patience_s in (_KEEPER_PATIENCE_S, 1):
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=patience_s)[0]
            clear_away(self._scratch_prefix)
        return b""


def _environment() -> dict[str, str]:
    """The browser has no use for the store's login."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("QOELAB_DB", "PG"))}
    return kept | {"TMPDIR": tempfile.gettempdir()}
