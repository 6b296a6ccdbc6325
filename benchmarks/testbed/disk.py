"""Makes a small real disk that can be filled: a tmpfs in its own mount namespace, which needs no root."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from storage.errors import QoelabError


class NoNamespaceError(QoelabError):
    """The system does not let its users make namespaces."""


@dataclass(frozen=True)
class Disk:
    """Gives access to a mounted tmpfs.

    Attributes:
        folder: Its path inside the namespace.
        outside: Its path for this process.
        prefix: The words to put before a command, so that it runs inside the namespace.
    """

    folder: Path
    outside: Path
    prefix: tuple[str, ...]

    def fill(self) -> None:
        """Fills the disk to its last block."""
        with (self.outside / "filler").open("ab", buffering=0) as filler, contextlib.suppress(OSError):
            with contextlib.suppress(OSError):
                os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(self.outside).free)
            while True:
                filler.write(bytes(4096))

    def free(self) -> None:
        """Undoes `fill`."""
        (self.outside / "filler").unlink()


@contextlib.contextmanager
def small_disk(folder: Path, megabytes: int) -> Iterator[Disk]:
    """Yields a disk of this size, mounted at the new `folder`.

    Raises:
        NoNamespaceError: It could not be mounted.
    """
    folder.mkdir()
    # `cat` keeps the namespace alive until its input is closed.
    script = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not (holder.stdout and holder.stdout.readline()):
            raise NoNamespaceError
        prefix = ("nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials")
        yield Disk(folder, Path(f"/proc/{holder.pid}/root{folder}"), prefix)
