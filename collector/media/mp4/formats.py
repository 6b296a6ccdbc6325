"""The codec and picture size in an MP4 sample description."""

import hashlib
import struct

from collector.media.mp4 import boxes
from collector.media.samples import Format, MediaError
from storage.recording import TrackKind

_CODECS = {
    b"avc1": "h264", b"avc3": "h264", b"hvc1": "h265", b"hev1": "h265", b"dvh1": "h265", b"dvhe": "h265",
    b"vp08": "vp8", b"vp09": "vp9", b"av01": "av1",
    b"ac-3": "ac3", b"ec-3": "eac3", b"Opus": "opus", b"fLaC": "flac", b".mp3": "mp3",
}  # fmt: skip
_MPEG_AUDIO_OBJECTS = (0x69, 0x6B)
_VISUAL_FIELDS = 78
_AUDIO_FIELDS = {0: 28, 1: 44, 2: 64}  # by QuickTime's version of the entry


def read_format(kind: TrackKind, stsd: bytes) -> Format:
    entries = list(boxes.children(stsd[8:]))
    if not entries:
        raise MediaError("an MP4 track has no sample description")
    name, entry = entries[0]
    inner = entry[_VISUAL_FIELDS if kind == "video" else _AUDIO_FIELDS.get(boxes.number(entry, 8, "H"), 28) :]
    name = boxes.find(inner, b"sinf", b"frma") or name  # an encrypted track keeps its real type here
    digest = hashlib.sha256(entry).hexdigest()[:12]
    codec = _CODECS.get(name) or "".join(filter(str.isalnum, name.decode("ascii", "ignore"))) or "unknown"
    if kind == "video":
        width, height = struct.unpack_from(">HH", entry, 24)
        return Format(kind, codec, digest, width, height)
    if name == b"mp4a":
        codec = _mpeg4_audio(boxes.find(inner, b"esds") or boxes.need(inner, b"wave", b"esds"))
    return Format(kind, codec, digest)


def _mpeg4_audio(esds: bytes) -> str:
    stream = _descriptor(esds[4:])
    flags = stream[2]
    at = 3 + (2 if flags & 0x80 else 0)
    at += (1 + stream[at] if flags & 0x40 else 0) + (2 if flags & 0x20 else 0)
    decoder = _descriptor(stream[at:])
    if decoder[0] in _MPEG_AUDIO_OBJECTS:
        return "mp3"
    return aac_profile(_descriptor(decoder[13:]))


def _descriptor(data: bytes) -> bytes:
    """The content of an MPEG-4 descriptor: a tag, then a length in groups of seven bits."""
    length = 0
    for at in range(1, 5):
        length = length << 7 | data[at] & 0x7F
        if not data[at] & 0x80:
            break
    return data[at + 1 : at + 1 + length]


def aac_profile(config: bytes) -> str:
    """HE-AAC shows in an AudioSpecificConfig as object type 5 or 29, or as an SBR extension after AAC-LC."""
    bits = "".join(f"{byte:08b}" for byte in config[:8])
    extended = bits[16:33] == f"{0x2B7:011b}{5:05b}1"
    return "heaac" if config[0] >> 3 in (5, 29) or extended else "aaclc"
