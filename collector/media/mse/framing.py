"""Finds the packets of a format in which each starts with a sync word: MPEG-TS, ADTS and MP3."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from collector.media.mse.byte_stream import ByteStream

_HEADER_BYTES = 10
# A sync word also occurs by chance, so reading resumes only where this many valid packets follow each other.
_PACKETS_TO_RESYNC = 5


@dataclass(frozen=True)
class Framing:
    """Describes how one format's packets are delimited.

    Attributes:
        sync: Matches where a packet may start.
        size_of: Gives a packet's size from its first ten bytes, or 0 if they are no valid header.
    """

    sync: re.Pattern[bytes]
    size_of: Callable[[bytes], int]

    def packets(self, stream: ByteStream) -> Iterator[tuple[int, bytes]]:
        """Yields the position and the bytes of each whole packet, and skips whatever lies between them."""
        position = 0
        size = self._size_at(stream, position)
        while position < stream.size:
            next_position = position + size
            next_size = self._size_at(stream, next_position)
            if not next_size and next_position != stream.size:
                next_position = self._resync(stream, position + 1)
                next_size = self._size_at(stream, next_position)
            # A packet is dropped if the next one begins inside it, as happens after an aborted append.
            if size and position + size <= next_position:
                yield position, stream.read(position, position + size)
            position, size = next_position, next_size

    def _size_at(self, stream: ByteStream, position: int) -> int:
        header = stream.read(position, position + _HEADER_BYTES)
        return self.size_of(header) if len(header) == _HEADER_BYTES and self.sync.match(header) else 0

    def _resync(self, stream: ByteStream, start: int) -> int:
        """Returns where the next run of packets begins, or the stream's size if none does."""
        position = stream.find(self.sync, start)
        while position < stream.size and not self._starts_a_run(stream, position):
            position = stream.find(self.sync, position + 1)
        return position

    def _starts_a_run(self, stream: ByteStream, position: int) -> bool:
        for _ in range(_PACKETS_TO_RESYNC):
            size = self._size_at(stream, position)
            if not size:
                return False
            position += size
            if position == stream.size:
                break
        return True
