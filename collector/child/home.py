"""The own folder of a daemon or a campaign, which one process has at a time."""

import contextlib
import fcntl
import hashlib
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_state_path

from collector.errors import ProbeError


def home_folder(owner: str, store_name: str) -> Path:
    return user_state_path("qoelab") / "probes" / _digest(f"{owner}\n{store_name}")


def scratch_prefix(home: Path) -> str:
    """Marks the temporary folders of this owner and of its earlier runs, and no other's."""
    return f"qoelab-{_digest(str(home))}-"


@contextlib.contextmanager
def occupied(home: Path, refusal: str) -> Iterator[None]:
    """The lock ends with the process, however that ends."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (home / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ProbeError(refusal) from None
        yield


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
