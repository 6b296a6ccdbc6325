"""Reads the quantiser index from VP9's uncompressed headers (the VP9 specification, 6.2 and Annex B)."""

from itertools import accumulate, pairwise

from collector.media.qp.parser import HEAD_BYTES, BitReader, HeaderError, Picture, SampleBytes
from collector.media.qp.slots import ALL_SLOTS, Slots, StoredFrame
from collector.media.samples import MediaError

_FRAME_MARKER = 2
_SYNC_CODE = 0x498342
_SUPERFRAME_MARKER = 0b110
_RGB = 7
_SEGMENT_COUNT = 8
_MAX_INDEX = 255
_MIN_BASE_SHARE = 0.5
# The bits of a segment's other features: its loop filter level with a sign, its reference, and skipping.
_OTHER_FEATURE_BITS = (7, 2, 0)


class Vp9Parser:
    """Reads VP9. A hidden frame counts only when a later sample shows it."""

    def __init__(self) -> None:
        self.bit_depth: int | None = None
        self._slots = Slots()
        self._segmentation = _Segmentation()

    def configure(self, config: bytes) -> None:
        """Does nothing, since VP9's frames describe themselves."""

    def read(self, sample: SampleBytes) -> Picture | None:
        shown = None
        for start, stop in _frame_ranges(sample):
            shown = self._read_frame(BitReader(sample[start : min(stop, start + HEAD_BYTES)])) or shown
        return shown

    def _read_frame(self, bits: BitReader) -> Picture | None:
        """Returns the picture that the frame shows, if any."""
        if bits.read(2) != _FRAME_MARKER:
            raise HeaderError
        profile = bits.read() + 2 * bits.read()
        bits.skip(profile == 3)
        if bits.read():
            return self._slots[bits.read(3)].picture
        is_key, is_shown, is_error_resilient = not bits.read(), bits.read(), bits.read()
        intra = is_key or (not is_shown and bool(bits.read()))
        if not (is_key or is_error_resilient):
            bits.skip(2)  # reset_frame_context
        if intra:
            if bits.read(24) != _SYNC_CODE:
                raise HeaderError
            if is_key or profile:
                self.bit_depth = _read_bit_depth(bits, profile)
            slot_flags = ALL_SLOTS if is_key else bits.read(8)
            bits.skip(32)  # the frame's size
            bits.skip(32 * bits.read())  # the size at which to render it
        else:
            slot_flags = bits.read(8)
            _skip_inter_fields(bits)
        bits.skip(2 if is_error_resilient else 4)  # the frame context
        _skip_loop_filter(bits)
        base_index = bits.read(8)
        for _ in range(3):
            bits.skip(5 * bits.read())  # the offsets for DC and for chroma
        if intra or is_error_resilient:
            self._segmentation = _Segmentation()
        index: float | None = base_index
        if bits.read():
            self._segmentation.read(bits)
            index = base_index if intra else self._segmentation.mean_index(base_index)
        if index is None:
            raise MediaError(
                "the VP9 has adaptive quantisation, so its headers do not give the mean quantiser"
            )
        picture = Picture(intra, index)
        self._slots.store(StoredFrame(picture), slot_flags)
        return picture if is_shown else None


class _Segmentation:
    """Follows the segments into which blocks may be sorted. Their settings last from frame to frame."""

    def __init__(self) -> None:
        self._indices: list[int | None] = [None] * _SEGMENT_COUNT
        self._are_absolute = False
        self._shares = [1.0] + [0.0] * (_SEGMENT_COUNT - 1)

    def read(self, bits: BitReader) -> None:
        if bits.read():
            probabilities = [(bits.read(8) if bits.read() else 255) / 256 for _ in range(_SEGMENT_COUNT - 1)]
            if bits.read():  # The probabilities are then those of the changed blocks alone.
                for _ in range(3):
                    bits.skip(8 * bits.read())
            else:
                self._shares = _leaf_shares(probabilities)
        if bits.read():
            self._are_absolute = bool(bits.read())
            self._indices = [_read_segment_index(bits) for _ in range(_SEGMENT_COUNT)]

    def mean_index(self, base_index: int) -> float | None:
        """Returns the mean index of a frame's blocks, or None if the header cannot tell it.

        The header gives each segment's share of the blocks, but not of the area, since blocks differ in size.
        That is near enough only if most blocks keep the base index, as in the cyclic refresh of live video.
        """
        origin = 0 if self._are_absolute else base_index
        indices = [
            base_index if index is None else min(max(origin + index, 0), _MAX_INDEX)
            for index in self._indices
        ]
        if len(set(indices)) == 1:
            return indices[0]
        if indices[0] != base_index or self._shares[0] < _MIN_BASE_SHARE:
            return None
        return sum(index * share for index, share in zip(indices, self._shares, strict=True))


def _leaf_shares(probabilities: list[float]) -> list[float]:
    """Returns the chance of each leaf of a binary tree, given each node's chance of its left branch."""
    nodes = [1.0]
    for node, probability in enumerate(probabilities):
        nodes += [nodes[node] * probability, nodes[node] * (1 - probability)]
    return nodes[len(probabilities) :]


def _frame_ranges(sample: SampleBytes) -> list[tuple[int, int]]:
    """Returns where each frame starts and stops. A superframe has several, and ends with their sizes."""
    end = len(sample)
    marker = int.from_bytes(sample[end - 1 : end])
    count, size_bytes = marker % 8 + 1, (marker >> 3) % 4 + 1
    index_start = end - 2 - count * size_bytes
    if marker >> 5 != _SUPERFRAME_MARKER or index_start < 0:
        return [(0, end)]
    index = sample[index_start:end]
    if index[:1] != index[-1:]:
        return [(0, end)]
    sizes = [
        int.from_bytes(index[at : at + size_bytes], "little") for at in range(1, len(index) - 1, size_bytes)
    ]
    if sum(sizes) > index_start:
        raise HeaderError
    return list(pairwise(accumulate(filter(None, sizes), initial=0)))


def _read_bit_depth(bits: BitReader, profile: int) -> int:
    """Reads the colour configuration."""
    bit_depth = 8 if profile < 2 else 10 + 2 * bits.read()
    has_subsampling_fields = profile % 2
    if bits.read(3) == _RGB:
        bits.skip(has_subsampling_fields)
    else:
        bits.skip(4 if has_subsampling_fields else 1)
    return bit_depth


def _skip_inter_fields(bits: BitReader) -> None:
    bits.skip(12)  # the three references
    if not any(bits.read() for _ in range(3)):
        bits.skip(32)  # the frame's size, unless it is that of a reference
    bits.skip(32 * bits.read())  # the size at which to render it
    bits.skip(1)  # allow_high_precision_mv
    if not bits.read():
        bits.skip(2)  # the interpolation filter


def _skip_loop_filter(bits: BitReader) -> None:
    bits.skip(9)  # the level and the sharpness
    if bits.read() and bits.read():
        for _ in range(6):
            bits.skip(7 * bits.read())


def _read_segment_index(bits: BitReader) -> int | None:
    """Reads one segment's features, and returns its quantiser index or offset, if it has one."""
    index = None
    if bits.read():
        index = bits.read(8)
        if bits.read():
            index = -index
    for feature_bits in _OTHER_FEATURE_BITS:
        bits.skip(feature_bits * bits.read())
    return index
