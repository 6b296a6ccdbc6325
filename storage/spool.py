"""Keeps recordings on the probe's own disk until their store has taken them."""

import contextlib
import hashlib
import re
import time
from pathlib import Path

from platformdirs import user_state_path

from storage.atomic_file import DRAFT_SUFFIX, replace_file
from storage.codec import pack
from storage.recording import Recording

_SUFFIX = ".json.gz"
_ABANDONED_AFTER_S = 3600


class Spool:
    """Each store has its own."""

    def __init__(self, store_name: str) -> None:
        digest = hashlib.sha256(store_name.encode()).hexdigest()[:16]
        self.folder = user_state_path("qoelab") / "spool" / digest

    def keep(self, recording: Recording) -> Path:
        return self.keep_packed(recording.id, pack(recording))

    def keep_packed(self, recording_id: str, data: bytes) -> Path:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = self.folder / f"{recording_id}{_SUFFIX}"
        replace_file(file, data)
        return file

    def remove(self, recording_id: str) -> None:
        (self.folder / f"{recording_id}{_SUFFIX}").unlink(missing_ok=True)

    def waiting(self) -> list[Path]:
        """The oldest first."""
        return sorted(self.folder.glob(f"*{_SUFFIX}"), key=_written_at)

    def strays(self) -> list[Path]:
        """Folders in which recordings wait for other stores, such as one whose address was mistyped."""
        return sorted({file.parent for file in self.folder.parent.glob(f"*/*{_SUFFIX}")} - {self.folder})

    def sweep(self) -> None:
        """Removes the halves of files whose writer was killed."""
        for draft in self.folder.glob(f"*{DRAFT_SUFFIX}"):
            if time.time() - _written_at(draft) > _ABANDONED_AFTER_S:
                draft.unlink(missing_ok=True)


def is_spooled(file: Path) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{32}\.json\.gz", file.name))


def _written_at(file: Path) -> float:
    with contextlib.suppress(FileNotFoundError):  # another process has just stored it
        return file.stat().st_mtime
    return 0.0
