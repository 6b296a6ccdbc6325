"""Keeps what matters of a body while its entry is in memory: a manifest's text, or the index of its media."""

import binascii
import contextlib
import struct
from dataclasses import dataclass

from collector.imported.har.schema import Content
from collector.imported.sites import embedded_manifest
from collector.manifests.reader import MAX_BYTES, decode, is_manifest
from collector.media.demux import can_demux, demux
from collector.media.mp4 import boxes
from collector.media.samples import MediaError, Samples

MAX_BODY_BYTES = 100_000_000

_FIRST_BOXES = (b"ftyp", b"styp", b"moov", b"moof", b"sidx", b"emsg", b"prft", b"free")


@dataclass(frozen=True)
class Body:
    """An MP4's `header` and `fragments` are its boxes without the media data; the rest give `samples`."""

    size: int | None = None
    manifest: str | None = None
    header: bytes = b""
    fragments: bytes = b""
    samples: tuple[Samples, ...] = ()


def digest_body(url: str, content: Content) -> Body:
    if not content.text or len(content.text) > MAX_BODY_BYTES * 4 / 3:
        return Body()
    if content.encoding != "base64":
        return Body(manifest=_manifest(url, content.text))
    try:
        data = binascii.a2b_base64(content.text)
    except ValueError:
        return Body()
    # Some exporters keep only the beginning of a long body.
    if len(data) < content.size:
        return Body()
    with contextlib.suppress(MediaError, struct.error):
        if data[4:8] in _FIRST_BOXES:
            return Body(len(data), header=_boxes(data, b"moov"), fragments=_boxes(data, b"moof"))
        if can_demux(data) and not data.startswith(b"GIF8"):
            return Body(len(data), samples=tuple(demux(data)))
    is_text = len(data) <= MAX_BYTES and "\0" not in decode(data[:200])
    return Body(len(data), _manifest(url, decode(data)) if is_text else None)


def _manifest(url: str, text: str) -> str | None:
    if len(text) > MAX_BYTES:
        return None
    return text if is_manifest(text) else embedded_manifest(url, text)


def _boxes(data: bytes, kind: bytes) -> bytes:
    return b"".join(struct.pack(">I4s", len(box) + 8, kind) + box for box in boxes.every(data, kind))
