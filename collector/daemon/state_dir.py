"""The own folder of a daemon or a campaign, which one process has at a time."""

import contextlib
import fcntl
import hashlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from platformdirs import user_state_path

from collector.errors import ProbeError
from storage.address import store_identity, store_url

# `is_occupied` holds the lock for an instant, which must not keep a daemon from starting.
_LOCK_ATTEMPTS = 20
_LOCK_PAUSE_S = 0.05


def home_folder(owner: str, address: str) -> Path:
    """Returns the folder of this probe or campaign on the store at `address`."""
    return user_state_path("qoelab") / "probes" / _digest(f"{owner}\n{store_identity(store_url(address))}")


def scratch_prefix(home: Path) -> str:
    """Marks the temporary folders of this owner and of its earlier runs, and no other's."""
    return f"qoelab-{_digest(str(home))}-"


@contextlib.contextmanager
def occupied(home: Path, refusal: str) -> Iterator[None]:
    """Holds the folder's lock, or raises ProbeError. The lock ends with the process, however that ends."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (home / "lock").open("a") as lock:
        for _ in range(_LOCK_ATTEMPTS):
            if _try_lock(lock, fcntl.LOCK_EX):
                break
            time.sleep(_LOCK_PAUSE_S)
        else:
            raise ProbeError(refusal)
        yield


def is_occupied(home: Path) -> bool:
    """Returns whether the folder's owner is running."""
    try:
        with (home / "lock").open() as lock:
            return not _try_lock(lock, fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _try_lock(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
