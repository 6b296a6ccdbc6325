"""Keeps what matters of a body while its entry is in memory: a manifest's text, or the index of its media."""

import binascii
import contextlib
import struct
from dataclasses import dataclass

from collector.har_import.har.schema import Content
from collector.har_import.sites import embedded_manifest
from collector.media.demux import can_demux, demux
from collector.media.manifests.reader import MAX_BYTES, decode, is_manifest
from collector.media.mp4 import boxes
from collector.media.samples import MediaError, Samples

MAX_BODY_BYTES = 100_000_000

_MAX_ASSET_LIST_BYTES = 1_000_000
_FIRST_BOXES = (b"ftyp", b"styp", b"moov", b"moof", b"sidx", b"emsg", b"prft", b"free")


@dataclass(frozen=True)
class Body:
    """An MP4's `header` and `fragments` are its boxes without the media data; the rest give `samples`.

    `asset_list` is a text that names ASSETS, as the list of an HLS interstitial does.
    `is_text` says that the body was there, and was text.
    """

    size: int | None = None
    manifest: str | None = None
    header: bytes = b""
    fragments: bytes = b""
    samples: tuple[Samples, ...] = ()
    asset_list: str | None = None
    is_text: bool = False

    @property
    def is_empty(self) -> bool:
        return self.size is None and not self.is_text


def digest_body(url: str, content: Content) -> Body:
    if not content.text or len(content.text) > MAX_BODY_BYTES * 4 / 3:
        return Body()
    if content.encoding != "base64":
        return _text_body(url, content.text, None)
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
    return _text_body(url, decode(data), len(data)) if is_text else Body(len(data))


def _text_body(url: str, text: str, size: int | None) -> Body:
    if len(text) > MAX_BYTES:
        return Body(size, is_text=True)
    manifest = text if is_manifest(text) else embedded_manifest(url, text)
    is_list = len(text) <= _MAX_ASSET_LIST_BYTES and '"ASSETS"' in text
    return Body(size, manifest, asset_list=text if is_list else None, is_text=True)


def _boxes(data: bytes, kind: bytes) -> bytes:
    return b"".join(struct.pack(">I4s", len(box) + 8, kind) + box for box in boxes.every(data, kind))
