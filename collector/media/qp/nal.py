"""Holds what H.264 and H.265 share: a sample is a run of NAL units, and a picture is made of slices."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from collector.media.qp.parser import BitReader, HeaderError, Picture, SampleBytes
from collector.media.samples import MediaError

MAX_QP = 51
# This much holds a parameter set or x264's settings. frame_headers.js must keep as much.
SETTINGS_BYTES = 2048
_START_CODE = b"\0\0\1"

_ParameterSet = TypeVar("_ParameterSet")


class Slice(NamedTuple):
    """Describes a slice. `start` is the share of the picture that lies before it."""

    start: float
    intra: bool
    qp: int


def is_record(config: bytes) -> bool:
    """Returns whether a decoder configuration is an `avcC` or `hvcC` record, and not units as in MPEG-TS."""
    return config[:1] == b"\x01"


def units(sample: SampleBytes, length_bytes: int) -> Iterator[bytes]:
    """Yields the first bytes of each NAL unit.

    Each unit follows its length in `length_bytes` bytes or, where that is 0, a start code.
    """
    if not length_bytes:
        yield from (unit[:SETTINGS_BYTES] for unit in sample[:].split(_START_CODE)[1:] if unit)
        return
    position = 0
    while position < len(sample):
        start = position + length_bytes
        position = start + int.from_bytes(sample[position:start])
        unit = sample[start : min(position, start + SETTINGS_BYTES)]
        if not unit or position > len(sample):
            raise HeaderError
        yield unit


def record_units(record: bytes, position: int, count: int) -> tuple[list[bytes], int]:
    """Returns `count` units of a configuration record, each after a 16-bit length, and where they end."""
    found = []
    for _ in range(count):
        start = position + 2
        position = start + int.from_bytes(record[position:start])
        if not start < position <= len(record):
            raise HeaderError
        found.append(record[start:position])
    return found, position


def payload_bits(payload: bytes) -> BitReader:
    """Returns a reader of a unit's payload, without the bytes that keep it from resembling a start code."""
    return BitReader(payload.replace(b"\0\0\3", b"\0\0"))


def look_up(parameter_sets: dict[int, _ParameterSet], number: int) -> _ParameterSet:
    if number not in parameter_sets:
        raise MediaError("a video frame came without its parameter sets")
    return parameter_sets[number]


def picture_of(slices: Sequence[Slice]) -> Picture | None:
    """Returns the picture that the slices make up. Each weighs as much as the area that it covers."""
    if not slices:
        return None
    area = weighted_qp = 0.0
    for current, next_start in zip(slices, [*(later.start for later in slices[1:]), 0.0], strict=True):
        # A slice that begins no later than the previous one belongs to the frame's second field.
        share = (next_start if next_start > current.start else 1.0) - current.start
        area += share
        weighted_qp += share * current.qp
    return Picture(all(current.intra for current in slices), weighted_qp / area)
