"""The process that records one session: a pickled job comes in, and the packed recording goes out.

Its arguments are the descriptors of two pipes. The first closes when its parent stops or dies, and this
process follows. The second gets a line with the chance of each early warning.
"""

import contextlib
import os
import pickle
import sys
import tempfile
import threading
import time

from collector.recorder.record import record
from collector.recorder.visit.watch import Progress
from storage.codec import pack

# A session whose watching is over has only its idle pings and the spool before it.
GRACE_S = 6.0
NOT_SPOOLED = 3
DOWNLOADED = "downloaded bytes: "
_TELL_EVERY_BYTES = 100_000
_ABANDONED = 4


def main(lifeline: int, warnings: int) -> int:
    watched, told, warned = threading.Event(), 0, False

    def follow_the_parent() -> None:
        os.read(lifeline, 1)
        time.sleep(GRACE_S if watched.is_set() else 0)
        os._exit(_ABANDONED)

    def tell(progress: Progress) -> None:
        """A session that is killed still counts against the budget."""
        nonlocal told, warned
        if progress.downloaded_bytes > told + _TELL_EVERY_BYTES:
            told = progress.downloaded_bytes
            _remark(sys.stderr.fileno(), f"{DOWNLOADED}{told}")
        if (forecast := progress.forecast) and forecast.warned != warned:
            warned = forecast.warned
            if warned:
                _remark(warnings, str(forecast.chance))

    output = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    tempfile.tempdir = os.environ["TMPDIR"]  # even when it is full: Python would choose another
    job, setup, spool = pickle.load(sys.stdin.buffer)
    stage = setup.start() if setup else None  # before any thread
    threading.Thread(target=follow_the_parent, daemon=True).start()
    recording = record(stage.aimed(job) if stage else job, tell, watched.set)
    watched.set()
    recording = stage.finish(recording) if stage else recording
    data = pack(recording)
    # The parent first: one that got no recording knows that none was spooled, and notes the loss itself.
    with contextlib.suppress(BrokenPipeError), os.fdopen(output, "wb") as pipe:
        pipe.write(data)
    try:
        spool.keep_packed(recording.id, data)
    except OSError:
        return NOT_SPOOLED
    return 0


def _remark(descriptor: int, line: str) -> None:
    with contextlib.suppress(OSError):
        os.write(descriptor, f"{line}\n".encode())


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
