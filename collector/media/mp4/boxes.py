"""Finds the nested boxes of an MP4 file (ISO/IEC 14496-12).

A box is a length, a four-letter type and content, which may be more boxes. Functions here take and return
a box's content, without its header.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from collector.media.samples import MediaError

MAX_HEADER_BYTES = 16
_MIN_HEADER_BYTES = 8
# This length says that the real one follows the type, in 64 bits.
_LARGE_SIZE = 1


class BoxHeader(NamedTuple):
    """Holds a box's type, its header's length and its whole length. A `size` of 0 means "to the end"."""

    type: bytes
    header_size: int
    size: int


def read_header(data: bytes, offset: int = 0) -> BoxHeader:
    """Reads the header of the box at `offset`."""
    size, box_type = struct.unpack_from(">I4s", data, offset)
    if size == _LARGE_SIZE:
        return BoxHeader(box_type, MAX_HEADER_BYTES, read_int(data, offset + _MIN_HEADER_BYTES, "Q"))
    return BoxHeader(box_type, _MIN_HEADER_BYTES, size)


def children(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yields the type and the content of each whole box, up to the first that is cut short."""
    for _, box_type, content in located_children(data):
        yield box_type, content


def located_children(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Works like `children`, but first yields where each box begins."""
    offset = 0
    while offset + _MIN_HEADER_BYTES <= len(data):
        if read_int(data, offset) == _LARGE_SIZE and offset + MAX_HEADER_BYTES > len(data):
            return
        box_type, header_size, size = read_header(data, offset)
        size = size or len(data) - offset
        if size < header_size or offset + size > len(data):
            return
        yield offset, box_type, data[offset + header_size : offset + size]
        offset += size


def find_all(data: bytes, box_type: bytes) -> list[bytes]:
    """Returns all the boxes of one type that lie directly in `data`."""
    return [content for _, child_type, content in located_children(data) if child_type == box_type]


def find(data: bytes, *path: bytes) -> bytes | None:
    """Returns the first box along a path of types, such as `b"mdia", b"hdlr"`, or None if there is none."""
    for box_type in path:
        matches = find_all(data, box_type)
        if not matches:
            return None
        data = matches[0]
    return data


def require(data: bytes, *path: bytes) -> bytes:
    """Works like `find`, but raises `MediaError` if there is no such box."""
    content = find(data, *path)
    if content is None:
        raise MediaError(f"the MP4 has no {b'/'.join(path).decode()} box")
    return content


def read_int(data: bytes, offset: int, code: str = "I") -> int:
    """Reads a big-endian integer. `code` is its `struct` format character. The default is 32 bits."""
    return int(struct.unpack_from(f">{code}", data, offset)[0])
