"""Downloaded pieces of files, and reading a range out of them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote


@dataclass(frozen=True)
class Download:
    """`file` holds what came of `url` from byte `offset` on. `final_url` is where redirects led."""

    url: str
    final_url: str
    time_s: float
    offset: int
    file: Path

    @property
    def end(self) -> int:
        return self.offset + self.file.stat().st_size


def address(url: str) -> str:
    """A URL as elements, playlists and the network log agree on it: unescaped, with no login or fragment."""
    return unquote(re.sub(r"^(\w+://)[^/?#]*@", r"\1", url).partition("#")[0])


def read_range(pieces: Iterable[Download], start: int, stop: int | None = None) -> bytes:
    """As much of one file's bytes from `start` to `stop` as came without a hole."""
    parts = []
    for piece in sorted(pieces, key=lambda piece: piece.offset):
        end = piece.end if stop is None else min(piece.end, stop)
        if piece.offset <= start < end:
            with piece.file.open("rb") as file:
                file.seek(start - piece.offset)
                parts.append(file.read(end - start))
            start = end
    return b"".join(parts)
