"""Reads a manifest of any format. The format is detected from the text, as names and types can be wrong."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from collector.media.manifests.dash import read_dash
from collector.media.manifests.hls import read_hls
from collector.media.manifests.model import Manifest, ManifestError
from collector.media.manifests.vimeo import read_vimeo
from storage.files.reading import ENCODING, NOT_UTF8, describe_error, read_bytes

MAX_MANIFEST_BYTES = 20_000_000

_HTML = re.compile(r"<(!doctype\s+html|html|head|body)\b", re.IGNORECASE)
# The format is detected from this much of the text's beginning. A character takes up to four bytes.
_SNIFFED_CHARS = 4000
_SNIFFED_BYTES = 4 * _SNIFFED_CHARS
_BOM_AND_SPACE = "\ufeff \t\r\n"
# These are the first characters of a ZIP file and of a gzip file, once they are decoded as text.
_COMPRESSED_STARTS = ("PK\x03\x04", "\x1f\ufffd")
# JSON is Vimeo's manifest if it has all the keys of one of these groups.
_VIMEO_KEYS = (("clip_id", "base_url"), ("base_url", "init_segment"), ("segments", "start", "end", "url"))


def decode_text(data: bytes) -> str:
    """Decodes a body that a server sent. As in a browser, a byte that is not UTF-8 is replaced."""
    return data.decode(ENCODING, "replace")


def is_manifest(text: str) -> bool:
    """Returns whether the text begins like a manifest. The rest of it need not be there."""
    return _detect_format(text) is not None


def describe_non_manifest(text: str) -> str:
    """Says, for an error message, what a file is that is neither a HAR nor a manifest."""
    if not text.strip():
        return "it is empty"
    if _HTML.search(text[:_SNIFFED_CHARS]):
        return "it is an HTML page, perhaps an error or a login that was saved in its place"
    if text.startswith(_COMPRESSED_STARTS):
        return "it is compressed: unpack it first"
    if "\0" in text[:_SNIFFED_CHARS]:
        return f"it is not a HAR or a manifest, or {NOT_UTF8}"
    return "it is neither a HAR nor an HLS, DASH or Vimeo manifest"


def read_manifest(text: str, url: str = "", imported: Mapping[str, str] | None = None) -> Manifest:
    """Reads a manifest of any format.

    Args:
        text: The manifest.
        url: Its own URL. The URLs in it are resolved against this one, and stay relative without it.
        imported: For an HLS media playlist, the `variables` of its master.

    Raises:
        ManifestError: The text is no manifest, or a malformed one.
    """
    manifest_format = _detect_format(text)
    if manifest_format is None:
        raise ManifestError(describe_non_manifest(text))
    text = text.lstrip(_BOM_AND_SPACE)
    try:
        if manifest_format == "hls":
            return read_hls(text, url, imported)
        if manifest_format == "dash":
            return read_dash(text, url)
        return read_vimeo(text, url)
    except ManifestError:
        raise
    except ValueError as error:  # urljoin's own message would repeat the URL, tokens and all.
        raise ManifestError("it holds a malformed URL") from error


def read_manifest_text(path: Path) -> str:
    """Returns the text of a manifest that the user saved.

    Raises:
        ManifestError: The file is too large, is not UTF-8, or is no manifest.
    """
    try:
        data = read_bytes(path, MAX_MANIFEST_BYTES)
        beginning = decode_text(data[:_SNIFFED_BYTES])
        if is_manifest(beginning):
            return data.decode(ENCODING)
    except ValueError as error:
        raise ManifestError(describe_error(error)) from None
    raise ManifestError(describe_non_manifest(beginning))


def _detect_format(text: str) -> Literal["hls", "dash", "vimeo"] | None:
    head = text[:_SNIFFED_CHARS].lstrip(_BOM_AND_SPACE)
    if head.startswith("#") and re.search(r"^\s*#EXTM3U", head, re.MULTILINE):
        return "hls"
    if head.startswith("<") and re.search(r"<(\w+:)?MPD\b", head) and not _HTML.search(head):
        return "dash"
    if head.startswith("{"):
        for keys in _VIMEO_KEYS:
            if all(f'"{key}"' in head for key in keys):
                return "vimeo"
    return None
