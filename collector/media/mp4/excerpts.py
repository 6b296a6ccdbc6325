"""Reads the frame headers that the page script copies out of an MP4 fragment's media data.

They come in boxes of our own type, after the fragment's `moof` box. Each record in such a box has the number
of a video sample in the fragment, a position in that sample, a length, and that many of the sample's bytes.
"""

import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence

# frame_headers.js must use this type and this layout too.
BOX_TYPE = b"qhdr"
_RECORD = struct.Struct(">IIH")


class Excerpt:
    """Stands for a sample of which only some parts are known. A slice ends where its part does."""

    def __init__(self, size: int, parts: dict[int, bytes]) -> None:
        self._size = size
        self._parts = parts
        self._starts = sorted(parts)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(self._size)
        index = bisect_right(self._starts, start) - 1
        if index < 0:
            return b""
        part_start = self._starts[index]
        return self._parts[part_start][start - part_start : stop - part_start]


def read_excerpts(contents: Sequence[bytes], sizes: Sequence[int]) -> Iterator[Excerpt | None]:
    """Yields what these boxes hold of each sample, or None for a sample that was never appended in full."""
    parts: dict[int, dict[int, bytes]] = {}
    for content in contents:
        position = 0
        while position + _RECORD.size <= len(content):
            number, start, length = _RECORD.unpack_from(content, position)
            position += _RECORD.size + length
            parts.setdefault(number, {})[start] = content[position - length : position]
    for number, size in enumerate(sizes):
        yield Excerpt(size, parts[number]) if number in parts else None
