"""Measures one video: records it, derives its session and stores that.

The recording passes through the spool, a folder in which it waits until the store has accepted it.
"""

from collections.abc import Callable

from collector.daemon.ingest import drain_spool, store_measurement
from collector.recorder.job import Job
from collector.recorder.record import record
from collector.recorder.visit.watch import Progress
from scoring.p1203 import load_model
from storage.session import Session
from storage.store import Store


def measure_and_store(
    job: Job,
    address: str,
    *,
    on_start: Callable[[int], None] | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Session:
    """Plays the job's video in a fresh browser, and returns its session once that is stored.

    A playback that fails gives a session too, whose status says so. Any thread may call this.

    Args:
        job: What to play, and how.
        address: The store's path or URL. The store is created if it does not exist.
        on_start: Called before the browser starts, with the number of earlier sessions that were waiting in
            the spool and have now been stored.
        on_progress: Called with the state of the playback while the browser runs.

    Raises:
        NotStoredError: The store refused the finished session. The error holds that session.
    """
    model = load_model()
    with Store(address, create=True) as store:
        recovered = drain_spool(store, model)
        store.disconnect()  # A server may drop a connection that is idle for the whole playback.
        if on_start:
            on_start(recovered)
        recording = record(job, on_progress) if on_progress else record(job)
        return store_measurement(store, recording, model)
