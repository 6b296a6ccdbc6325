"""Reads H.265's parameter sets, as far as a slice header depends on them (ITU-T H.265, 7.3.2 and 7.3.7)."""

from collections.abc import Sequence
from typing import NamedTuple

from collector.media.qp.parser import BitReader, HeaderError

_CHROMA_444 = 3
_PROFILE_BITS, _LEVEL_BITS = 88, 8
_MAX_REFERENCES = 16

# For each earlier or later picture that is kept: how far away it is, and whether this picture refers to it.
ReferenceSet = list[tuple[int, bool]]


class Sps(NamedTuple):
    """Holds a sequence parameter set. `long_term_used` is None where long-term references are off."""

    bit_depth: int
    has_chroma: bool
    separate_planes: bool
    tree_blocks: int
    order_bits: int
    has_sao: bool
    reference_sets: list[ReferenceSet]
    long_term_used: list[bool] | None
    has_temporal_prediction: bool


class Pps(NamedTuple):
    """Holds a picture parameter set. With `has_block_qp`, a block may depart from its slice's quantiser."""

    sps_id: int
    has_dependent_slices: bool
    extra_header_bits: int
    has_cabac_init: bool
    reference_counts: tuple[int, int]
    qp: int
    has_block_qp: bool
    weighted_p: bool
    weighted_b: bool
    has_list_modification: bool


def read_sps(bits: BitReader) -> tuple[int, Sps]:
    """Returns a sequence parameter set's id, and the set."""
    bits.skip(4)  # sps_video_parameter_set_id
    sub_layers = bits.read(3)
    bits.skip(1 + _PROFILE_BITS + _LEVEL_BITS)
    if sub_layers:
        sizes = [bits.read() * _PROFILE_BITS + bits.read() * _LEVEL_BITS for _ in range(sub_layers)]
        bits.skip(2 * (8 - sub_layers) + sum(sizes))
    number, chroma_format = bits.golomb(15), bits.golomb(_CHROMA_444)
    separate_planes = chroma_format == _CHROMA_444 and bool(bits.read())
    width, height = bits.golomb(), bits.golomb()
    if bits.read():
        bits.skip_golombs(4)  # the conformance window
    bit_depth = 8 + bits.golomb(8)
    bits.golomb(8)  # bit_depth_chroma_minus8
    order_bits = 4 + bits.golomb(12)
    bits.skip_golombs(3 * (sub_layers + 1 if bits.read() else 1))  # the buffering of each sub-layer
    block_px = 8 << (bits.golomb(3) + bits.golomb(3))
    bits.skip_golombs(4)  # the sizes and depths of transform blocks
    if bits.read() and bits.read():
        _skip_scaling_lists(bits)
    bits.skip(1)  # amp_enabled_flag
    has_sao = bool(bits.read())
    if bits.read():  # the bit depths, sizes and filter of PCM blocks
        bits.skip(8)
        bits.skip_golombs(2)
        bits.skip(1)
    reference_sets: list[ReferenceSet] = []
    for _ in range(bits.golomb(64)):
        reference_sets.append(read_reference_set(bits, reference_sets, in_slice=False))
    long_term_used = None
    if bits.read():  # Each entry is a picture's order count, and then the flag.
        long_term_used = [bool(bits.read(order_bits + 1) & 1) for _ in range(bits.golomb(32))]
    return number, Sps(
        bit_depth=bit_depth,
        has_chroma=chroma_format != 0 and not separate_planes,
        separate_planes=separate_planes,
        tree_blocks=((width + block_px - 1) // block_px) * ((height + block_px - 1) // block_px),
        order_bits=order_bits,
        has_sao=has_sao,
        reference_sets=reference_sets,
        long_term_used=long_term_used,
        has_temporal_prediction=bool(bits.read()),
    )


def read_pps(bits: BitReader) -> tuple[int, Pps]:
    """Returns a picture parameter set's id, and the set."""
    number, sps_id = bits.golomb(63), bits.golomb(15)
    has_dependent_slices = bool(bits.read())
    extra_header_bits = bits.read() + bits.read(3)  # A slice's pic_output_flag, and its reserved bits.
    bits.skip(1)  # sign_data_hiding_enabled_flag
    has_cabac_init = bool(bits.read())
    reference_counts = (bits.golomb(14) + 1, bits.golomb(14) + 1)
    qp = 26 + bits.signed_golomb()
    bits.skip(2)  # constrained_intra_pred_flag, transform_skip_enabled_flag
    has_block_qp = bool(bits.read())
    bits.skip_golombs(has_block_qp + 2)  # diff_cu_qp_delta_depth, and the offsets for chroma
    bits.skip(1)  # pps_slice_chroma_qp_offsets_present_flag
    weighted_p, weighted_b = bool(bits.read()), bool(bits.read())
    bits.skip(1)  # transquant_bypass_enabled_flag
    has_tiles = bits.read()
    bits.skip(1)  # entropy_coding_sync_enabled_flag
    if has_tiles:
        borders = bits.golomb() + bits.golomb()
        if not bits.read():
            bits.skip_golombs(borders)
        bits.skip(1)  # loop_filter_across_tiles_enabled_flag
    bits.skip(1)  # pps_loop_filter_across_slices_enabled_flag
    if bits.read():  # the deblocking filter
        bits.skip(1)
        if not bits.read():
            bits.skip_golombs(2)
    if bits.read():
        _skip_scaling_lists(bits)
    return number, Pps(
        sps_id=sps_id,
        has_dependent_slices=has_dependent_slices,
        extra_header_bits=extra_header_bits,
        has_cabac_init=has_cabac_init,
        reference_counts=reference_counts,
        qp=qp,
        has_block_qp=has_block_qp,
        weighted_p=weighted_p,
        weighted_b=weighted_b,
        has_list_modification=bool(bits.read()),
    )


def read_reference_set(bits: BitReader, earlier: Sequence[ReferenceSet], *, in_slice: bool) -> ReferenceSet:
    """Reads a short-term reference picture set, which may be predicted from one of the `earlier` sets."""
    pictures = []
    if earlier and bits.read():
        base = earlier[-1 - bits.golomb(len(earlier) - 1)] if in_slice else earlier[-1]
        sign = -1 if bits.read() else 1
        shift = sign * (bits.golomb() + 1)
        for distance, _ in [*base, (0, False)]:
            is_used = bool(bits.read())
            if (is_used or bits.read()) and distance + shift:
                pictures.append((distance + shift, is_used))
        if len(pictures) > _MAX_REFERENCES:
            raise HeaderError
        # The earlier pictures come first, and on each side the nearest.
        return sorted(pictures, key=lambda picture: (picture[0] > 0, abs(picture[0])))
    for sign, count in ((-1, bits.golomb(_MAX_REFERENCES)), (1, bits.golomb(_MAX_REFERENCES))):
        distance = 0
        for _ in range(count):
            distance += sign * (bits.golomb() + 1)
            pictures.append((distance, bool(bits.read())))
    return pictures


def _skip_scaling_lists(bits: BitReader) -> None:
    # For each size of block: the number of matrices, and the coefficients of each, including any for DC.
    for matrices, coefficients in ((6, 16), (6, 64), (6, 65), (2, 65)):
        for _ in range(matrices):
            bits.skip_golombs(coefficients if bits.read() else 1)
