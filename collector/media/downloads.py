"""Describes the pieces of files that the browser downloaded, and reads byte ranges out of them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote


@dataclass(frozen=True)
class Download:
    """Describes one downloaded piece of a file.

    Attributes:
        url: The URL that was requested.
        final_url: Where redirects led.
        time_s: When it was downloaded.
        offset: Where in the remote file the piece begins.
        file: The local file that holds the piece.
    """

    url: str
    final_url: str
    time_s: float
    offset: int
    file: Path

    @property
    def end(self) -> int:
        """Returns where in the remote file the piece ends."""
        return self.offset + self.file.stat().st_size


def normalize_url(url: str) -> str:
    """Returns a URL unescaped, with no login or fragment, so that its different spellings are equal."""
    without_login = re.sub(r"^(\w+://)[^/?#]*@", r"\1", url)
    return unquote(without_login.partition("#")[0])


def read_range(pieces: Iterable[Download], start: int, stop: int | None = None) -> bytes:
    """Returns one file's bytes from `start` to `stop`, or up to the first hole in what was downloaded."""
    parts = []
    for piece in sorted(pieces, key=lambda piece: piece.offset):
        end = piece.end if stop is None else min(piece.end, stop)
        if piece.offset <= start < end:
            with piece.file.open("rb") as file:
                file.seek(start - piece.offset)
                parts.append(file.read(end - start))
            start = end
    return b"".join(parts)
