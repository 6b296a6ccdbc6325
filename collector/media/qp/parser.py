"""Defines what the codecs' parsers have in common."""

from typing import NamedTuple, Protocol

from collector.media.samples import MediaError

# This much of a frame or a slice holds its header, up to the quantiser. frame_headers.js must keep as much.
HEAD_BYTES = 128
_MAX_GOLOMB_ZEROS = 31


class HeaderError(MediaError):
    """A header breaks its codec's rules, or ends too early."""

    def __init__(self) -> None:
        super().__init__("a video frame's header is corrupt")


class SampleBytes(Protocol):
    """Gives a sample's bytes. A slice may come out short where only the sample's headers were kept."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> bytes: ...


class Picture(NamedTuple):
    """Describes the picture that a sample shows. The quantiser of an intra picture may be left unread."""

    intra: bool
    qp: float = 0.0


class Parser(Protocol):
    """Reads one track's samples in decoding order. Both methods raise `MediaError` for bad input."""

    bit_depth: int | None

    def configure(self, config: bytes) -> None:
        """Reads the decoder configuration that the container holds, which may be empty."""

    def read(self, sample: SampleBytes) -> Picture | None:
        """Returns the picture that the sample shows, or None if it shows none."""


class BitReader:
    """Reads fields from the most significant bit on, and raises `HeaderError` past the end."""

    def __init__(self, data: bytes) -> None:
        self._bits = int.from_bytes(data)
        self._left = 8 * len(data)

    def skip(self, count: int) -> None:
        self._left -= count

    def read(self, count: int = 1) -> int:
        """Reads an unsigned integer, which by default is a flag."""
        self._left -= count
        if self._left < 0:
            raise HeaderError
        return (self._bits >> self._left) & ((1 << count) - 1)

    def golomb(self, maximum: int = 2**32) -> int:
        """Reads an unsigned Exp-Golomb code, the standards' ue(v)."""
        rest = self._bits & ((1 << max(self._left, 0)) - 1)
        zeros = self._left - rest.bit_length()
        if not 0 <= zeros <= _MAX_GOLOMB_ZEROS:
            raise HeaderError
        value = self.read(2 * zeros + 1) - 1
        if value > maximum:
            raise HeaderError
        return value

    def signed_golomb(self) -> int:
        """Reads a signed Exp-Golomb code, the standards' se(v)."""
        code = self.golomb()
        return (code + 1) // 2 if code % 2 else -code // 2

    def skip_golombs(self, count: int) -> None:
        """Skips Exp-Golomb codes, signed or not."""
        for _ in range(count):
            self.golomb()
