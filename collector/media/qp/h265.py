"""Reads the quantiser from H.265's slice headers (ITU-T H.265, 7.3.6)."""

from collector.media.qp import nal
from collector.media.qp.h265_sets import Pps, Sps, read_pps, read_reference_set, read_sps
from collector.media.qp.parser import HEAD_BYTES, BitReader, HeaderError, Picture, SampleBytes

_SLICE_TYPES = (*range(10), *range(16, 22))
_RANDOM_ACCESS_TYPES = range(16, 22)
_IDR_TYPES = (19, 20)
_SPS, _PPS = 33, 34
_B, _P, _I = range(3)
# An `hvcC` record has this many bytes of fixed fields. The last holds the size of a unit's length.
_RECORD_FIELD_BYTES = 22


class H265Parser:
    """Reads the base layer of H.265."""

    def __init__(self) -> None:
        self.bit_depth: int | None = None
        self._length_bytes = 0
        self._sequences: dict[int, Sps] = {}
        self._pictures: dict[int, Pps] = {}
        self._has_b_slices = False

    @property
    def is_far_from_mean(self) -> bool:
        """Returns whether the blocks' mean may lie far below the quantiser in the slice headers.

        x265 lowers the quantiser of blocks that later frames refer to. Few B-frames are referred to, so
        with them the mean is about 2 below the headers', and without them up to 5.
        """
        return not self._has_b_slices and any(pps.has_block_qp for pps in self._pictures.values())

    def configure(self, config: bytes) -> None:
        if not nal.is_record(config):
            self.read(config)
            return
        if len(config) <= _RECORD_FIELD_BYTES:
            raise HeaderError
        self._length_bytes = config[_RECORD_FIELD_BYTES - 1] % 4 + 1
        position = _RECORD_FIELD_BYTES + 1
        for _ in range(config[_RECORD_FIELD_BYTES]):  # Each array has a type, a count and its units.
            count = int.from_bytes(config[position + 1 : position + 3])
            units, position = nal.record_units(config, position + 3, count)
            for unit in units:
                self._read_unit(unit)

    def read(self, sample: SampleBytes) -> Picture | None:
        slices = map(self._read_unit, nal.units(sample, self._length_bytes))
        return nal.picture_of([found for found in slices if found])

    def _read_unit(self, unit: bytes) -> nal.Slice | None:
        header = BitReader(unit[:2])
        forbidden, unit_type, layer = header.read(), header.read(6), header.read(6)
        if forbidden or not header.read(3):  # The temporal id is stored plus one.
            raise HeaderError
        if layer:
            return None
        if unit_type in _SLICE_TYPES:
            return self._read_slice(nal.payload_bits(unit[2:HEAD_BYTES]), unit_type)
        if unit_type == _SPS:
            number, sps = read_sps(nal.payload_bits(unit[2:]))
            self._sequences[number], self.bit_depth = sps, sps.bit_depth
        elif unit_type == _PPS:
            number, pps = read_pps(nal.payload_bits(unit[2:]))
            self._pictures[number] = pps
        return None

    def _read_slice(self, bits: BitReader, unit_type: int) -> nal.Slice | None:
        """Returns None for a dependent slice segment, which continues the previous slice."""
        is_first = bits.read()
        bits.skip(unit_type in _RANDOM_ACCESS_TYPES)  # no_output_of_prior_pics_flag
        pps = nal.look_up(self._pictures, bits.golomb())
        sps = nal.look_up(self._sequences, pps.sps_id)
        if not is_first and pps.has_dependent_slices and bits.read():
            return None
        first_block = 0 if is_first else _read_index(bits, sps.tree_blocks)
        bits.skip(pps.extra_header_bits)
        slice_type = bits.golomb(_I)
        bits.skip(2 * sps.separate_planes)
        references, has_temporal_prediction = 0, False
        if unit_type not in _IDR_TYPES:
            bits.skip(sps.order_bits)
            references = _count_short_term_references(bits, sps) + _count_long_term_references(bits, sps)
            has_temporal_prediction = sps.has_temporal_prediction and bool(bits.read())
        if sps.has_sao:
            bits.skip(1 + sps.has_chroma)
        if slice_type != _I:
            is_b = slice_type == _B
            counts = _read_reference_lists(bits, pps, references, is_b=is_b)
            bits.skip(is_b + pps.has_cabac_init)  # mvd_l1_zero_flag, cabac_init_flag
            if has_temporal_prediction:
                collocated_list = 1 if is_b and not bits.read() else 0
                bits.skip_golombs(counts[collocated_list] > 1)  # collocated_ref_idx
            if pps.weighted_b if is_b else pps.weighted_p:
                _skip_weights(bits, sps, counts)
            bits.golomb(4)  # five_minus_max_num_merge_cand
        qp = pps.qp + bits.signed_golomb()
        if not sps.tree_blocks or not -6 * (sps.bit_depth - 8) <= qp <= nal.MAX_QP:
            raise HeaderError
        self._has_b_slices = self._has_b_slices or slice_type == _B
        return nal.Slice(first_block / sps.tree_blocks, slice_type == _I, qp)


def _read_index(bits: BitReader, count: int) -> int:
    """Reads an index among `count` things, which takes as few bits as it can."""
    index = bits.read((count - 1).bit_length())
    if index >= count:
        raise HeaderError
    return index


def _count_short_term_references(bits: BitReader, sps: Sps) -> int:
    if bits.read():
        pictures = sps.reference_sets[_read_index(bits, len(sps.reference_sets))]
    else:
        pictures = read_reference_set(bits, sps.reference_sets, in_slice=True)
    return sum(is_used for _, is_used in pictures)


def _count_long_term_references(bits: BitReader, sps: Sps) -> int:
    if sps.long_term_used is None:
        return 0
    from_sps = bits.golomb(32) if sps.long_term_used else 0
    count = 0
    for index in range(from_sps + bits.golomb(32)):
        if index < from_sps:
            count += sps.long_term_used[_read_index(bits, len(sps.long_term_used))]
        else:
            bits.skip(sps.order_bits)
            count += bits.read()
        bits.skip_golombs(bits.read())  # delta_poc_msb_cycle_lt
    return count


def _read_reference_lists(bits: BitReader, pps: Pps, references: int, *, is_b: bool) -> list[int]:
    """Returns the size of each list of reference pictures, and skips their modifications."""
    counts = list(pps.reference_counts[: 2 if is_b else 1])
    if bits.read():
        counts = [bits.golomb(14) + 1 for _ in counts]
    if pps.has_list_modification and references > 1:
        for count in counts:
            if bits.read():
                bits.skip(count * (references - 1).bit_length())
    return counts


def _skip_weights(bits: BitReader, sps: Sps, counts: list[int]) -> None:
    bits.skip_golombs(1 + sps.has_chroma)  # the denominators
    for count in counts:
        with_luma = bits.read(count).bit_count()
        with_chroma = bits.read(count).bit_count() if sps.has_chroma else 0
        bits.skip_golombs(2 * with_luma + 4 * with_chroma)
