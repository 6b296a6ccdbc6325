"""Reads AV1's sequence header, as far as a frame header depends on it (the AV1 specification, 5.5)."""

from typing import NamedTuple

from collector.media.qp.parser import BitReader, HeaderError
from collector.media.samples import MediaError

_PROFESSIONAL_PROFILE = 2
_MAX_LEVEL_WITHOUT_TIER = 7


class SequenceHeader(NamedTuple):
    """Holds a sequence header. A field that frames do not have takes 0 bits.

    Attributes:
        modelled_layers: The mask of layers of each operating point that has a decoder model.
        screen_tools: Whether frames use the tools for screen content, or None if each says so itself.
        integer_motion: The same for motion vectors of whole pixels.
    """

    presentation_time_bits: int
    removal_time_bits: int
    modelled_layers: list[int]
    width_bits: int
    height_bits: int
    max_size: tuple[int, int]
    frame_id_bits: int
    frame_id_delta_bits: int
    superblock_px: int
    has_reference_motion: bool
    screen_tools: bool | None
    integer_motion: bool | None
    order_hint_bits: int
    has_superres: bool
    bit_depth: int


def read_sequence_header(bits: BitReader) -> SequenceHeader:
    """Reads the fields of a sequence header on which the layout of frame headers depends."""
    profile = bits.read(3)
    if profile > _PROFESSIONAL_PROFILE:
        raise HeaderError
    if bits.read(2):
        raise MediaError("the video is a still picture")
    delay_bits, removal_time_bits, presentation_time_bits = _read_timing(bits)
    modelled_layers = _read_operating_points(bits, delay_bits)
    width_bits, height_bits = bits.read(4) + 1, bits.read(4) + 1
    max_size = (bits.read(width_bits) + 1, bits.read(height_bits) + 1)
    frame_id_bits = frame_id_delta_bits = 0
    if bits.read():
        frame_id_delta_bits = bits.read(4) + 2
        frame_id_bits = frame_id_delta_bits + bits.read(3) + 1
    superblock_px = 128 if bits.read() else 64
    bits.skip(6)  # the tools of intra and inter prediction
    has_order_hints = bits.read()
    has_reference_motion = bool(has_order_hints and bits.read(2) & 1)  # enable_jnt_comp comes first.
    screen_tools = None if bits.read() else bool(bits.read())
    integer_motion = None if screen_tools is False or bits.read() else bool(bits.read())
    order_hint_bits = bits.read(3) + 1 if has_order_hints else 0
    has_superres = bool(bits.read())
    bits.skip(2)  # enable_cdef, enable_restoration
    bit_depth = 8
    if bits.read():
        bit_depth = 12 if profile == _PROFESSIONAL_PROFILE and bits.read() else 10
    return SequenceHeader(
        presentation_time_bits=presentation_time_bits,
        removal_time_bits=removal_time_bits,
        modelled_layers=modelled_layers,
        width_bits=width_bits,
        height_bits=height_bits,
        max_size=max_size,
        frame_id_bits=frame_id_bits,
        frame_id_delta_bits=frame_id_delta_bits,
        superblock_px=superblock_px,
        has_reference_motion=has_reference_motion,
        screen_tools=screen_tools,
        integer_motion=integer_motion,
        order_hint_bits=order_hint_bits,
        has_superres=has_superres,
        bit_depth=bit_depth,
    )


def _read_timing(bits: BitReader) -> tuple[int, int, int]:
    """Returns the bits that the decoder model gives to a delay, a removal time and a presentation time."""
    if not bits.read():
        return 0, 0, 0
    bits.skip(64)  # the clock
    is_regular = bits.read()
    bits.skip_golombs(is_regular)  # num_ticks_per_picture_minus_1
    if not bits.read():
        return 0, 0, 0
    delay_bits = bits.read(5) + 1
    bits.skip(32)  # num_units_in_decoding_tick
    removal_time_bits, presentation_time_bits = bits.read(5) + 1, bits.read(5) + 1
    return delay_bits, removal_time_bits, 0 if is_regular else presentation_time_bits


def _read_operating_points(bits: BitReader, delay_bits: int) -> list[int]:
    has_display_delays = bits.read()
    modelled_layers = []
    for _ in range(bits.read(5) + 1):
        layers = bits.read(12)
        bits.skip(bits.read(5) > _MAX_LEVEL_WITHOUT_TIER)
        if delay_bits and bits.read():
            bits.skip(2 * delay_bits + 1)
            modelled_layers.append(layers)
        if has_display_delays:
            bits.skip(4 * bits.read())
    return modelled_layers
