"""Reads the quantiser from H.264's slice headers (ITU-T H.264, 7.3)."""

import re
from typing import NamedTuple

from collector.media.qp import nal
from collector.media.qp.parser import HEAD_BYTES, BitReader, HeaderError, Picture, SampleBytes
from collector.media.samples import MediaError

_SLICE, _IDR_SLICE, _SEI, _SPS, _PPS = 1, 5, 6, 7, 8
_P, _B, _I, _SP, _SI = range(5)
_PROFILES_WITH_CHROMA_FORMAT = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)
_CHROMA_444 = 3
_END_OF_LIST_MODIFICATIONS = 3
# The number of arguments of each memory management control operation.
_MARKING_ARGUMENTS = (0, 1, 1, 2, 1, 0, 1)
# x264 writes its settings into a stream's first frame. Its macroblock tree also turns `aq` on.
_X264_AQ_MODE = re.compile(rb"x264 - core .* aq=(\d)")
_MIN_FIXED_P_SLICES = 8


class _Sps(NamedTuple):
    """Holds what a slice header needs of a sequence parameter set."""

    bit_depth: int
    has_chroma: bool
    separate_planes: bool
    frame_number_bits: int
    order_type: int
    order_bits: int
    has_order_deltas: bool
    macroblocks: int
    interlaced: bool
    macroblock_pairs: bool


class _Pps(NamedTuple):
    """Holds what a slice header needs of a picture parameter set."""

    sps_id: int
    cabac: bool
    has_bottom_field_order: bool
    reference_counts: tuple[int, int]
    weighted_p: bool
    weighted_b: bool
    qp: int
    has_redundant_count: bool


class H264Parser:
    """Reads H.264, and gathers the evidence on whether a slice's quantiser holds for all its macroblocks.

    Attributes:
        adaptive: Whether x264 says that it gave each macroblock its own quantiser. None if it is silent.
    """

    def __init__(self) -> None:
        self.bit_depth: int | None = None
        self.adaptive: bool | None = None
        self._length_bytes = 0
        self._sequences: dict[int, _Sps] = {}
        self._pictures: dict[int, _Pps] = {}
        self._p_slices = 0
        self._types_with_own_qp: set[int] = set()

    @property
    def has_fixed_qp(self) -> bool:
        """Returns whether every P-slice had its parameter set's quantiser, as without rate control.

        Some other slice must differ, to show that the encoder states its quantiser in slice headers at all.
        """
        differing = self._types_with_own_qp
        return self._p_slices >= _MIN_FIXED_P_SLICES and bool(differing) and _P not in differing

    def configure(self, config: bytes) -> None:
        if not nal.is_record(config):
            self.read(config)
            return
        self._length_bytes = int.from_bytes(config[4:5]) % 4 + 1
        sequences, end = nal.record_units(config, 6, int.from_bytes(config[5:6]) & 0x1F)
        pictures, _ = nal.record_units(config, end + 1, int.from_bytes(config[end : end + 1]))
        for unit in sequences + pictures:
            self._read_unit(unit)

    def read(self, sample: SampleBytes) -> Picture | None:
        slices = map(self._read_unit, nal.units(sample, self._length_bytes))
        return nal.picture_of([found for found in slices if found])

    def _read_unit(self, unit: bytes) -> nal.Slice | None:
        if unit[0] & 0x80:
            raise HeaderError
        unit_type = unit[0] & 0x1F
        if unit_type in (_SLICE, _IDR_SLICE):
            bits = nal.payload_bits(unit[1:HEAD_BYTES])
            return self._read_slice(bits, is_idr=unit_type == _IDR_SLICE, is_reference=bool(unit[0] & 0x60))
        if unit_type == _SPS:
            number, sps = _read_sps(nal.payload_bits(unit[1:]))
            self._sequences[number], self.bit_depth = sps, sps.bit_depth
        elif unit_type == _PPS:
            number, pps = _read_pps(nal.payload_bits(unit[1:]))
            self._pictures[number] = pps
        elif unit_type == _SEI and (settings := _X264_AQ_MODE.search(unit)):
            self.adaptive = self.adaptive or settings[1] != b"0"
        return None

    def _read_slice(self, bits: BitReader, *, is_idr: bool, is_reference: bool) -> nal.Slice:
        first_macroblock, slice_type = bits.golomb(), bits.golomb(9) % 5
        pps = nal.look_up(self._pictures, bits.golomb())
        sps = nal.look_up(self._sequences, pps.sps_id)
        bits.skip(2 * sps.separate_planes + sps.frame_number_bits)
        is_field = sps.interlaced and bool(bits.read())
        bits.skip(is_field)  # bottom_field_flag
        bits.skip_golombs(is_idr)  # idr_pic_id
        if sps.order_type == 0 or sps.has_order_deltas:
            bits.skip(sps.order_bits)
            bits.skip_golombs(sps.has_order_deltas + (pps.has_bottom_field_order and not is_field))
        bits.skip_golombs(pps.has_redundant_count)
        intra = slice_type in (_I, _SI)
        if not intra:
            _skip_references(bits, sps, pps, is_b=slice_type == _B)
        if is_idr:
            bits.skip(2)  # no_output_of_prior_pics_flag, long_term_reference_flag
        elif is_reference and bits.read():
            while operation := bits.golomb(len(_MARKING_ARGUMENTS) - 1):
                bits.skip_golombs(_MARKING_ARGUMENTS[operation])
        if pps.cabac and not intra:
            bits.golomb(2)  # cabac_init_idc
        qp = pps.qp + bits.signed_golomb()

        # The range reaches below 0 by 6 for each bit past 8. FFmpeg and the quality models count from there.
        offset = 6 * (sps.bit_depth - 8)
        start = first_macroblock * (2 if is_field or sps.macroblock_pairs else 1) / sps.macroblocks
        if start >= 1 or not -offset <= qp <= nal.MAX_QP:
            raise HeaderError
        self._p_slices += slice_type == _P
        if qp != pps.qp:
            self._types_with_own_qp.add(slice_type)
        return nal.Slice(start, intra, qp + offset)


def _skip_references(bits: BitReader, sps: _Sps, pps: _Pps, *, is_b: bool) -> None:
    """Skips the sizes of the lists of reference pictures, their modifications and their weights."""
    bits.skip(is_b)  # direct_spatial_mv_pred_flag
    counts = list(pps.reference_counts[: 2 if is_b else 1])
    if bits.read():
        counts = [bits.golomb(31) + 1 for _ in counts]
    for _ in counts:
        if bits.read():
            while bits.golomb(_END_OF_LIST_MODIFICATIONS) != _END_OF_LIST_MODIFICATIONS:
                bits.golomb()
    if pps.weighted_b if is_b else pps.weighted_p:
        bits.skip_golombs(1 + sps.has_chroma)  # the denominators
        for _ in range(sum(counts)):
            if bits.read():
                bits.skip_golombs(2)
            if sps.has_chroma and bits.read():
                bits.skip_golombs(4)


def _read_sps(bits: BitReader) -> tuple[int, _Sps]:
    profile = bits.read(8)
    bits.skip(16)  # the constraints and the level
    number = bits.golomb(31)
    chroma_format, separate_planes, bit_depth = 1, False, 8
    if profile in _PROFILES_WITH_CHROMA_FORMAT:
        chroma_format = bits.golomb(_CHROMA_444)
        separate_planes = chroma_format == _CHROMA_444 and bool(bits.read())
        bit_depth = 8 + bits.golomb(6)
        bits.golomb(6)  # bit_depth_chroma_minus8
        bits.skip(1)  # qpprime_y_zero_transform_bypass_flag
        if bits.read():
            _skip_scaling_lists(bits, 12 if chroma_format == _CHROMA_444 else 8)
    frame_number_bits = 4 + bits.golomb(12)
    order_type, order_bits, has_order_deltas = bits.golomb(2), 0, False
    if order_type == 0:
        order_bits = 4 + bits.golomb(12)
    elif order_type == 1:
        has_order_deltas = not bits.read()
        bits.skip_golombs(2)  # offset_for_non_ref_pic, offset_for_top_to_bottom_field
        bits.skip_golombs(bits.golomb(255))  # offset_for_ref_frame
    bits.golomb()  # max_num_ref_frames
    bits.skip(1)  # gaps_in_frame_num_value_allowed_flag
    map_units = (bits.golomb() + 1) * (bits.golomb() + 1)
    interlaced = not bits.read()
    return number, _Sps(
        bit_depth=bit_depth,
        has_chroma=chroma_format != 0 and not separate_planes,
        separate_planes=separate_planes,
        frame_number_bits=frame_number_bits,
        order_type=order_type,
        order_bits=order_bits,
        has_order_deltas=has_order_deltas,
        macroblocks=2 * map_units if interlaced else map_units,
        interlaced=interlaced,
        macroblock_pairs=interlaced and bool(bits.read()),
    )


def _skip_scaling_lists(bits: BitReader, count: int) -> None:
    for index in range(count):
        if bits.read():
            scale = 8
            for _ in range(16 if index < 6 else 64):
                scale = (scale + bits.signed_golomb()) % 256
                if not scale:
                    break


def _read_pps(bits: BitReader) -> tuple[int, _Pps]:
    number, sps_id = bits.golomb(255), bits.golomb(31)
    cabac, has_bottom_field_order = bool(bits.read()), bool(bits.read())
    if bits.golomb():
        raise MediaError("the quantiser of H.264 with slice groups is not read")
    reference_counts = (bits.golomb(31) + 1, bits.golomb(31) + 1)
    weighted_p, weighted_b = bool(bits.read()), bits.read(2) == 1
    qp = 26 + bits.signed_golomb()
    bits.skip_golombs(2)  # pic_init_qs_minus26, chroma_qp_index_offset
    bits.skip(2)  # deblocking_filter_control_present_flag, constrained_intra_pred_flag
    has_redundant_count = bool(bits.read())
    return number, _Pps(
        sps_id,
        cabac,
        has_bottom_field_order,
        reference_counts,
        weighted_p,
        weighted_b,
        qp,
        has_redundant_count,
    )
