"""Reads the codec and the picture size from an MP4 track's sample description, the `stsd` box."""

import struct

from collector.media.mp4 import boxes
from collector.media.samples import ENCRYPTED, MediaError, TrackFormat, header_digest
from storage.recording import TrackKind

_CODECS = {
    b"avc1": "h264", b"avc3": "h264", b"hvc1": "h265", b"hev1": "h265", b"dvh1": "h265", b"dvhe": "h265",
    b"vp08": "vp8", b"vp09": "vp9", b"av01": "av1",
    b"ac-3": "ac3", b"ec-3": "eac3", b"Opus": "opus", b"fLaC": "flac", b".mp3": "mp3",
}  # fmt: skip
_CONFIG_BOXES = {"h264": b"avcC", "h265": b"hvcC", "av1": b"av1C"}
# A sample entry has this many bytes of fixed fields before its child boxes. For audio, that depends on
# QuickTime's version of the entry.
_VIDEO_FIELD_BYTES = 78
_AUDIO_FIELD_BYTES = {0: 28, 1: 44, 2: 64}
_AUDIO_VERSION_OFFSET = 8
_PICTURE_SIZE_OFFSET = 24

# The flags of an ES_Descriptor (ISO/IEC 14496-1), which say which optional fields it has.
_HAS_DEPENDENCY, _HAS_URL, _HAS_CLOCK_STREAM = 0x80, 0x40, 0x20
_DECODER_FIELD_BYTES = 13
_MP3_OBJECT_TYPES = (0x69, 0x6B)
_HE_AAC_OBJECT_TYPES = (5, 29)
# The 11 bits of the sync word 0x2B7, then 5 bits for object type 5, and then 1 for "SBR is present".
_SBR_EXTENSION_BITS = "01010110111" + "00101" + "1"


def read_format(kind: TrackKind, stsd: bytes) -> TrackFormat:
    """Returns the format that the first entry of a sample description states."""
    entries = list(boxes.children(stsd[8:]))  # The version, the flags and the count of entries come first.
    if not entries:
        raise MediaError("an MP4 track has no sample description")
    entry_type, entry = entries[0]
    child_boxes = entry[_field_bytes(kind, entry) :]
    # An encrypted track keeps its real type here.
    entry_type = boxes.find(child_boxes, b"sinf", b"frma") or entry_type
    codec = _CODECS.get(entry_type) or _printable(entry_type)
    if kind == "video":
        width, height = struct.unpack_from(">HH", entry, _PICTURE_SIZE_OFFSET)
        config = boxes.find(child_boxes, _CONFIG_BOXES.get(codec, b"")) or b""
        return TrackFormat(kind, codec, header_digest(entry), width, height, config, _qp_unread(entries))
    if entry_type == b"mp4a":
        esds = boxes.find(child_boxes, b"esds") or boxes.require(child_boxes, b"wave", b"esds")
        codec = _mpeg4_audio_codec(esds)
    return TrackFormat(kind, codec, header_digest(entry))


def aac_profile(config: bytes) -> str:
    """Returns "heaac" or "aaclc" for an AudioSpecificConfig.

    HE-AAC shows either in the object type, or as an SBR extension after the 16 bits that describe AAC-LC.
    """
    object_type = config[0] >> 3
    bits = "".join(f"{byte:08b}" for byte in config[:8])
    if object_type in _HE_AAC_OBJECT_TYPES or bits[16:].startswith(_SBR_EXTENSION_BITS):
        return "heaac"
    return "aaclc"


def _qp_unread(entries: list[tuple[bytes, bytes]]) -> str | None:
    if any(entry_type == b"encv" for entry_type, _ in entries):
        return ENCRYPTED
    if len(set(entries)) > 1:
        return "the quantiser of an MP4 track with several sample descriptions is not read"
    return None


def _field_bytes(kind: TrackKind, entry: bytes) -> int:
    if kind == "video":
        return _VIDEO_FIELD_BYTES
    version = boxes.read_int(entry, _AUDIO_VERSION_OFFSET, "H")
    return _AUDIO_FIELD_BYTES.get(version, _AUDIO_FIELD_BYTES[0])


def _printable(entry_type: bytes) -> str:
    return "".join(filter(str.isalnum, entry_type.decode("ascii", "ignore"))) or "unknown"


def _mpeg4_audio_codec(esds: bytes) -> str:
    """Follows the nested descriptors of the stream, of its decoder, and of that decoder's own set-up."""
    stream = _descriptor_content(esds[4:])  # The version and the flags come first.
    flags, offset = stream[2], 3  # A two-byte stream id comes before the flags.
    if flags & _HAS_DEPENDENCY:
        offset += 2
    if flags & _HAS_URL:
        offset += 1 + stream[offset]
    if flags & _HAS_CLOCK_STREAM:
        offset += 2
    decoder = _descriptor_content(stream[offset:])
    if decoder[0] in _MP3_OBJECT_TYPES:
        return "mp3"
    return aac_profile(_descriptor_content(decoder[_DECODER_FIELD_BYTES:]))


def _descriptor_content(data: bytes) -> bytes:
    """Returns an MPEG-4 descriptor's content, which follows a tag and a length in groups of seven bits."""
    length = 0
    for offset in range(1, 5):
        length = (length << 7) | (data[offset] & 0x7F)
        if not data[offset] & 0x80:
            break
    return data[offset + 1 : offset + 1 + length]
