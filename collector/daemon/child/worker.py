"""The process that records one session: a pickled job comes in, and the packed recording goes out.

Its argument is the descriptor of a pipe. That closes when the daemon stops or dies, and this process follows.
"""

import contextlib
import os
import pickle
import sys
import tempfile
import threading
import time

from collector.recorder import record
from storage.codec import pack
from storage.spool import Spool

# A session whose watching is over has only its idle pings and the spool before it.
GRACE_S = 6.0
NOT_SPOOLED = 3
_ABANDONED = 4


def main(lifeline: int) -> int:
    watched = threading.Event()

    def follow_the_daemon() -> None:
        os.read(lifeline, 1)
        time.sleep(GRACE_S if watched.is_set() else 0)
        os._exit(_ABANDONED)

    threading.Thread(target=follow_the_daemon, daemon=True).start()
    output = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    tempfile.tempdir = os.environ["TMPDIR"]  # even when it is full: Python would choose another
    job, store_name = pickle.load(sys.stdin.buffer)
    recording = record(job, on_watched=watched.set)
    watched.set()
    data = pack(recording)
    # The daemon first: one that got no recording knows that none was spooled, and notes the loss itself.
    with contextlib.suppress(BrokenPipeError), os.fdopen(output, "wb") as pipe:
        pipe.write(data)
    try:
        Spool(store_name).keep_packed(recording.id, data)
    except OSError:
        return NOT_SPOOLED
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
