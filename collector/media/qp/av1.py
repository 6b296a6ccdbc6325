"""Reads `base_q_idx` from AV1's frame headers (the AV1 specification, 5.3 and 5.9)."""

from collections.abc import Iterator

from collector.media.qp.av1_sequence import SequenceHeader, read_sequence_header
from collector.media.qp.parser import HEAD_BYTES, BitReader, HeaderError, Picture, SampleBytes
from collector.media.qp.slots import ALL_SLOTS, SLOT_COUNT, Slots, StoredFrame
from collector.media.samples import MediaError

_SEQUENCE_HEADER, _FRAME_HEADER, _FRAME = 1, 3, 6
_KEY, _INTER, _INTRA_ONLY, _SWITCH = range(4)
_REFERENCE_COUNT = 7
# These are flags in an OBU's first byte.
_FORBIDDEN, _HAS_EXTENSION, _HAS_SIZE = 0x80, 0x04, 0x02
_MAX_SIZE_BYTES = 8
# An `av1C` record has this many bytes of fixed fields before its OBUs.
_RECORD_FIELD_BYTES = 4
_MAX_TILE_WIDTH_PX, _MAX_TILE_AREA_PX, _MAX_TILES_ACROSS = 4096, 4096 * 2304, 64


class Av1Parser:
    """Reads AV1. A hidden frame counts only when a later sample shows it."""

    def __init__(self) -> None:
        self.bit_depth: int | None = None
        self._sequence: SequenceHeader | None = None
        self._slots = Slots()

    def configure(self, config: bytes) -> None:
        self.read(config[_RECORD_FIELD_BYTES:])

    def read(self, sample: SampleBytes) -> Picture | None:
        shown = None
        for obu_type, extension, head in _obus(sample):
            if obu_type == _SEQUENCE_HEADER:
                self._sequence = read_sequence_header(BitReader(head))
                self.bit_depth = self._sequence.bit_depth
            elif obu_type in (_FRAME_HEADER, _FRAME):
                if self._sequence is None:
                    raise MediaError("a video frame came without its sequence header")
                shown = self._read_frame(BitReader(head), self._sequence, extension) or shown
        return shown

    def _read_frame(self, bits: BitReader, sequence: SequenceHeader, extension: int) -> Picture | None:
        """Returns the picture that the frame shows, if any."""
        if bits.read():
            return self._slots[bits.read(3)].picture
        frame_type, is_shown = bits.read(2), bits.read()
        intra = frame_type in (_KEY, _INTRA_ONLY)
        bits.skip(sequence.presentation_time_bits if is_shown else 1)  # or else showable_frame
        resets_all = frame_type == _SWITCH or (frame_type == _KEY and is_shown)
        is_error_resilient = resets_all or bits.read()
        disables_cdf_update = bits.read()
        has_screen_tools = _read_unless_fixed(bits, sequence.screen_tools)
        has_integer_motion = has_screen_tools and _read_unless_fixed(bits, sequence.integer_motion)
        bits.skip(sequence.frame_id_bits)
        has_own_size = frame_type == _SWITCH or bool(bits.read())
        bits.skip(sequence.order_hint_bits)
        if not (intra or is_error_resilient):
            bits.skip(3)  # primary_ref_frame
        _skip_removal_times(bits, sequence, extension)
        slot_flags = ALL_SLOTS if resets_all else bits.read(8)
        if is_error_resilient and not (intra and slot_flags == ALL_SLOTS):
            bits.skip(SLOT_COUNT * sequence.order_hint_bits)

        size = None
        if not intra:
            references = _read_references(bits, sequence)
            if has_own_size and not is_error_resilient:
                size = self._read_size_of_reference(bits, references)
        size, coded_width = _read_size(bits, sequence, size, has_own_size=has_own_size)
        picture = Picture(intra=True)
        if not intra:
            bits.skip(not has_integer_motion)  # allow_high_precision_mv
            bits.skip(1 if bits.read() else 3)  # the interpolation filter, is_motion_mode_switchable
            bits.skip(sequence.has_reference_motion and not is_error_resilient)
            bits.skip(not disables_cdf_update)  # disable_frame_end_update_cdf
            _skip_tile_info(bits, sequence.superblock_px, coded_width, size[1])
            picture = Picture(intra=False, qp=bits.read(8))
        self._slots.store(StoredFrame(picture, size), slot_flags)
        return picture if is_shown else None

    def _read_size_of_reference(self, bits: BitReader, references: list[int]) -> tuple[int, int] | None:
        """Returns the size of the reference that the frame takes its own from, if it does."""
        for index in range(_REFERENCE_COUNT):
            if bits.read():
                # With short signalling the header does not name the slot, so all must have one size.
                slots = references[index : index + 1] or range(SLOT_COUNT)
                sizes = {self._slots[slot].size for slot in slots}
                if len(sizes) > 1:
                    raise MediaError("the quantiser of AV1 with unnamed references of two sizes is not read")
                return sizes.pop()
        return None


def _obus(sample: SampleBytes) -> Iterator[tuple[int, int, bytes]]:
    """Yields the type, the extension byte and the payload's first bytes of each open bitstream unit."""
    position = 0
    while position < len(sample):
        head = sample[position : position + HEAD_BYTES]
        bits = BitReader(head[: 2 + _MAX_SIZE_BYTES])
        flags = bits.read(8)
        extension = bits.read(8) if flags & _HAS_EXTENSION else 0
        start = 2 if flags & _HAS_EXTENSION else 1
        size = len(sample) - position - start
        if flags & _HAS_SIZE:
            size = 0
            for index in range(_MAX_SIZE_BYTES):  # Each byte holds seven bits, the lowest first.
                byte = bits.read(8)
                size |= (byte & 0x7F) << (7 * index)
                start += 1
                if not byte & 0x80:
                    break
        position += start + size
        if flags & _FORBIDDEN or position > len(sample):
            raise HeaderError
        yield flags >> 3, extension, head[start : start + size]


def _read_unless_fixed(bits: BitReader, fixed: bool | None) -> bool:
    return bool(bits.read()) if fixed is None else fixed


def _skip_removal_times(bits: BitReader, sequence: SequenceHeader, extension: int) -> None:
    """Skips a time for each operating point that has a decoder model and includes the frame's layers."""
    if sequence.removal_time_bits and bits.read():
        frame_layers = 1 << (extension >> 5) | 1 << (8 + (extension >> 3) % 4)
        for layers in sequence.modelled_layers:
            if not layers or layers & frame_layers == frame_layers:
                bits.skip(sequence.removal_time_bits)


def _read_references(bits: BitReader, sequence: SequenceHeader) -> list[int]:
    """Returns the slot of each reference, or no slots where short signalling leaves them to be inferred."""
    if sequence.order_hint_bits and bits.read():
        bits.skip(6 + _REFERENCE_COUNT * sequence.frame_id_delta_bits)
        return []
    delta_bits = sequence.frame_id_delta_bits
    return [bits.read(3 + delta_bits) >> delta_bits for _ in range(_REFERENCE_COUNT)]


def _read_size(
    bits: BitReader, sequence: SequenceHeader, inherited: tuple[int, int] | None, *, has_own_size: bool
) -> tuple[tuple[int, int], int]:
    """Returns the frame's size, and the width at which it is coded, which super-resolution makes smaller."""
    size = inherited or sequence.max_size
    if has_own_size and not inherited:
        size = (bits.read(sequence.width_bits) + 1, bits.read(sequence.height_bits) + 1)
    eighths = 9 + bits.read(3) if sequence.has_superres and bits.read() else 8
    if not inherited:
        bits.skip(32 * bits.read())  # the size at which to render it
    return size, max((size[0] * 8 + eighths // 2) // eighths, 1)


def _skip_tile_info(bits: BitReader, superblock_px: int, width: int, height: int) -> None:
    """Skips the layout of tiles, all of whose sizes are counted in superblocks."""
    columns, rows = (
        (width + superblock_px - 1) // superblock_px,
        (height + superblock_px - 1) // superblock_px,
    )
    max_width = _MAX_TILE_WIDTH_PX // superblock_px
    min_columns_log2 = _doublings(max_width, columns)
    min_tiles_log2 = max(min_columns_log2, _doublings(_MAX_TILE_AREA_PX // superblock_px**2, columns * rows))
    if bits.read():
        columns_log2 = _read_increments(bits, min_columns_log2, columns)
        rows_log2 = _read_increments(bits, max(min_tiles_log2 - columns_log2, 0), rows)
    else:
        widths = _read_tile_sizes(bits, columns, max_width)
        max_area = columns * rows >> (min_tiles_log2 + 1 if min_tiles_log2 else 0)
        heights = _read_tile_sizes(bits, rows, max(max_area // max(widths), 1))
        columns_log2, rows_log2 = _doublings(1, len(widths)), _doublings(1, len(heights))
    if columns_log2 or rows_log2:
        bits.skip(columns_log2 + rows_log2 + 2)  # context_update_tile_id, tile_size_bytes_minus_1


def _doublings(size: int, target: int) -> int:
    """Returns how often `size` must be doubled to reach `target`."""
    return ((target - 1) // size).bit_length()


def _read_increments(bits: BitReader, count_log2: int, superblocks: int) -> int:
    while count_log2 < _doublings(1, min(superblocks, _MAX_TILES_ACROSS)) and bits.read():
        count_log2 += 1
    return count_log2


def _read_tile_sizes(bits: BitReader, superblocks: int, max_size: int) -> list[int]:
    sizes = []
    while superblocks > 0:
        # This is the standard's ns(n), in which the smaller values take one bit less.
        choices = min(superblocks, max_size)
        short_codes = (1 << choices.bit_length()) - choices
        value = bits.read(choices.bit_length() - 1)
        if value >= short_codes:
            value = 2 * value - short_codes + bits.read()
        sizes.append(value + 1)
        superblocks -= value + 1
    return sizes
