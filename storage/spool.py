"""Keeps recordings that their store could not take, until it can."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_state_path

from storage.codec import pack
from storage.recording import Recording


class Spool:
    def __init__(self, store_name: str) -> None:
        self.folder = (
            user_state_path("qoelab") / "spool" / hashlib.sha256(store_name.encode()).hexdigest()[:16]
        )

    def keep(self, recording: Recording) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.folder / f"{recording.id}.part"
        draft.write_bytes(pack(recording))
        return draft.rename(self.folder / f"{recording.id}.json.gz")

    def waiting(self) -> Iterator[Path]:
        return self.folder.glob("*.json.gz")
