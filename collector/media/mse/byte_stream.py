"""Reads the appends to one source buffer as a single run of bytes."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from collector.media.samples import Samples

_BLOCK_BYTES = 1 << 20
# A search looks at this much first, and then at twice as much each time.
_FIRST_SEARCH_BYTES = 1024
# No pattern that is searched for matches more than this.
_MAX_MATCH_BYTES = 64


@dataclass(frozen=True)
class Append:
    """Describes one call of `appendBuffer`.

    Attributes:
        time_s: When it was made.
        buffer: A number that identifies the source buffer.
        type: The buffer's MIME type.
        offset_s: The buffer's `timestampOffset`, which the browser adds to the media's own times.
        file: Holds its bytes: for MP4 one index box or box of frame headers, and otherwise all of them.
        position: Where in `file` they begin.
        size: The number of bytes.
        window_s: The append window. The browser drops the samples outside it.
        ad: A manifest marks the bytes as an ad.
    """

    time_s: float
    buffer: int
    type: str
    offset_s: float
    file: Path
    position: int
    size: int
    window_s: tuple[float, float] = (0.0, float("inf"))
    ad: bool = False

    @property
    def container(self) -> str:
        """Returns the MIME type's subtype, such as "mp4"."""
        return self.type.partition(";")[0].partition("/")[2].strip().lower()

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        """Returns the appended bytes, or those from `start` to `stop`."""
        stop = self.size if stop is None else min(stop, self.size)
        with self.file.open("rb") as file:
            file.seek(self.position + start)
            return file.read(stop - start)


@dataclass(frozen=True)
class MediaSegment:
    """Holds the tracks that were read from the bytes `start` to `stop` of a stream, in presentation time.

    `rendition` counts the initialization segments that came before.
    """

    start: int
    stop: int
    tracks: Sequence[Samples]
    rendition: int = 0


class _AppendPiece(NamedTuple):
    """Names a range of one append's own bytes."""

    append: Append
    start: int
    stop: int


class ByteStream:
    """Gives access to the appended bytes by position, so that a reader never sees how they were cut.

    Only one block is in memory at a time, because a long session appends gigabytes.
    """

    def __init__(self, appends: Sequence[Append]) -> None:
        self.appends = appends
        self.append_starts = [0, *accumulate(append.size for append in appends)]
        self.size = self.append_starts[-1]
        self._block = b""
        self._block_start = 0

    def append_at(self, position: int) -> Append:
        """Returns the append that brought the byte at this position."""
        return self.appends[bisect_right(self.append_starts, position) - 1]

    def ad_bytes(self, start: int, stop: int) -> int:
        """Counts the bytes from `start` to `stop` that are marked as an ad."""
        return sum(piece.stop - piece.start for piece in self._pieces(start, stop) if piece.append.ad)

    def read(self, start: int, stop: int) -> bytes:
        """Returns the bytes from `start` to `stop`, or to the stream's end if that comes first."""
        if start < self._block_start or min(stop, self.size) > self._block_start + len(self._block):
            pieces = self._pieces(start, max(stop, start + 2 * _BLOCK_BYTES))
            self._block = b"".join(piece.append.read(piece.start, piece.stop) for piece in pieces)
            self._block_start = start
        return self._block[start - self._block_start : stop - self._block_start]

    def find(self, pattern: re.Pattern[bytes], start: int) -> int:
        """Returns where a short pattern next matches, or the stream's size if it does not."""
        step = _FIRST_SEARCH_BYTES
        while start < self.size:
            match = pattern.search(self.read(start, start + step + _MAX_MATCH_BYTES))
            if match and match.start() < step:
                return start + match.start()
            start += step
            step = min(2 * step, _BLOCK_BYTES)
        return self.size

    def media_segment(
        self, start: int, stop: int, tracks: Sequence[Samples], rendition: int = 0
    ) -> MediaSegment:
        """Moves the tracks from the container's time to presentation time.

        The last append's offset counts: in sequence mode, the browser sets it once it has a whole frame.
        """
        offset_s = self.append_at(stop - 1).offset_s
        return MediaSegment(start, stop, [samples.shifted(offset_s) for samples in tracks], rendition)

    def _pieces(self, start: int, stop: int) -> list[_AppendPiece]:
        """Returns the pieces of appends that hold the stream's bytes from `start` to `stop`."""
        pieces = []
        for index in range(bisect_right(self.append_starts, start) - 1, len(self.appends)):
            append, append_start = self.appends[index], self.append_starts[index]
            if append_start >= stop:
                break
            pieces.append(
                _AppendPiece(append, max(start - append_start, 0), min(stop - append_start, append.size))
            )
        return pieces
