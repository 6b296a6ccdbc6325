"""Replaces a file so that a reader, a crash or a power cut finds it either whole or as it was."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO

DRAFT_SUFFIX = ".part"


@contextlib.contextmanager
def open_replacement(file: Path, *, private: bool = True) -> Iterator[IO[bytes]]:
    """Yields a temporary file, the draft, that replaces `file` if the block ends without an error.

    Only its owner can read a `private` file. Any other gets the permissions that the umask allows.
    """
    draft = file.with_name(f".qoelab-{uuid.uuid4().hex}{DRAFT_SUFFIX}")
    try:
        draft.touch(mode=0o600 if private else 0o666, exist_ok=False)
        with draft.open("wb") as output:
            yield output
            output.flush()
            os.fsync(output.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(file.parent)


def replace_file(file: Path, data: bytes, *, private: bool = True) -> None:
    """Writes `data` to `file` through `open_replacement`."""
    with open_replacement(file, private=private) as output:
        output.write(data)


def _sync_folder(folder: Path) -> None:
    """Flushes the folder to disk, so that a rename in it survives a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
