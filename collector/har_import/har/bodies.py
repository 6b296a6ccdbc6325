"""Reduces a response body to what the import needs: a manifest's text, or the index of its media."""

import binascii
import contextlib
import struct
from dataclasses import dataclass

from collector.har_import.har.schema import RawContent
from collector.har_import.sites import embedded_manifest
from collector.media.demux import can_demux, demux
from collector.media.manifests.reader import MAX_MANIFEST_BYTES, decode_text, is_manifest
from collector.media.mp4 import boxes
from collector.media.samples import MediaError, Samples

MAX_BODY_BYTES = 100_000_000

_MAX_BASE64_LENGTH = MAX_BODY_BYTES * 4 / 3
_MAX_ASSET_LIST_BYTES = 1_000_000
_TEXT_SNIFF_BYTES = 200
_MP4_FIRST_BOXES = (b"ftyp", b"styp", b"moov", b"moof", b"sidx", b"emsg", b"prft", b"free")
_MP4_BOX_HEADER = struct.Struct(">I4s")  # the box's size and type


@dataclass(frozen=True)
class BodySummary:
    """What is kept of a response body. It is all empty where the HAR has no usable body.

    Attributes:
        size: The number of bytes, for a body that came as base64.
        manifest: The text of the manifest that the body is, or holds.
        moov_boxes: An MP4's initialization data.
        moof_boxes: The headers of an MP4's fragments, without the media data.
        samples: The frames of media in any other container.
        asset_list: The body's text if it has the key "ASSETS", as the JSON list of an HLS ad break does.
        is_text: Whether the body was there, and was text.
    """

    size: int | None = None
    manifest: str | None = None
    moov_boxes: bytes = b""
    moof_boxes: bytes = b""
    samples: tuple[Samples, ...] = ()
    asset_list: str | None = None
    is_text: bool = False

    @property
    def is_missing(self) -> bool:
        """Returns whether the HAR had no usable body."""
        return self.size is None and not self.is_text


def summarize_body(url: str, content: RawContent) -> BodySummary:
    """Returns what matters of the body that was fetched from `url`, so that the rest can be freed."""
    if not content.text or len(content.text) > _MAX_BASE64_LENGTH:
        return BodySummary()
    if content.encoding != "base64":
        return _summarize_text(url, content.text, size=None)
    try:
        data = binascii.a2b_base64(content.text)
    except ValueError:
        return BodySummary()
    size = len(data)
    if size < content.size:  # some exporters keep only the beginning of a long body
        return BodySummary()
    with contextlib.suppress(MediaError, struct.error):
        if data[4:8] in _MP4_FIRST_BOXES:
            return BodySummary(
                size, moov_boxes=_copy_boxes(data, b"moov"), moof_boxes=_copy_boxes(data, b"moof")
            )
        # A GIF begins with the same byte as an MPEG-TS packet.
        if can_demux(data) and not data.startswith(b"GIF8"):
            return BodySummary(size, samples=tuple(demux(data)))
    if size <= MAX_MANIFEST_BYTES and "\0" not in decode_text(data[:_TEXT_SNIFF_BYTES]):
        return _summarize_text(url, decode_text(data), size)
    return BodySummary(size)


def _summarize_text(url: str, text: str, size: int | None) -> BodySummary:
    if len(text) > MAX_MANIFEST_BYTES:
        return BodySummary(size, is_text=True)
    manifest = text if is_manifest(text) else embedded_manifest(url, text)
    is_asset_list = len(text) <= _MAX_ASSET_LIST_BYTES and '"ASSETS"' in text
    return BodySummary(size, manifest, asset_list=text if is_asset_list else None, is_text=True)


def _copy_boxes(data: bytes, box_type: bytes) -> bytes:
    """Returns the MP4's boxes of one type, each with its header."""
    return b"".join(
        _MP4_BOX_HEADER.pack(_MP4_BOX_HEADER.size + len(payload), box_type) + payload
        for payload in boxes.find_all(data, box_type)
    )
