"""Tells a manifest's format from its text, since names and content types lie."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from collector.media.manifests.dash import read_dash
from collector.media.manifests.hls import read_hls
from collector.media.manifests.model import Manifest, ManifestError
from collector.media.manifests.vimeo import read_vimeo
from storage.files.reading import ENCODING, NOT_UTF8, cause_of, read_bytes

MAX_BYTES = 20_000_000

_HTML = re.compile(r"<(!doctype\s+html|html|head|body)\b", re.IGNORECASE)
_SNIFFED = 4000
_VIMEO_KEYS = (("clip_id", "base_url"), ("base_url", "init_segment"), ("segments", "start", "end", "url"))


def decode(data: bytes) -> str:
    """Decodes a body that a server sent. As in a browser, a byte that is not UTF-8 is replaced."""
    return data.decode(ENCODING, "replace")


def is_manifest(text: str) -> bool:
    """The text's beginning is enough."""
    return _reader(text) is not None


def describe_other(text: str) -> str:
    """What a file is, by its beginning, when it is not what was asked for."""
    if not text.strip():
        return "it is empty"
    if _HTML.search(text[:_SNIFFED]):
        return "it is an HTML page, perhaps an error or a login that was saved in its place"
    if text.startswith(("PK\x03\x04", "\x1f\ufffd")):
        return "it is compressed: unpack it first"
    if "\0" in text[:_SNIFFED]:
        return f"it is not a HAR or a manifest, or {NOT_UTF8}"
    return "it is neither a HAR nor an HLS, DASH or Vimeo manifest"


def read_manifest(text: str, url: str = "", imported: Mapping[str, str] | None = None) -> Manifest:
    """Read a manifest of any format.

    Args:
        text: The manifest.
        url: Its address. The addresses in it are resolved against this one, and stay relative without it.
        imported: For an HLS media playlist, the `variables` of its master.

    Raises:
        ManifestError: The text is no manifest, or a malformed one.
    """
    if not (reader := _reader(text)):
        raise ManifestError(describe_other(text))
    text = text.lstrip("\ufeff \t\r\n")
    try:
        return read_hls(text, url, imported) if reader is read_hls else reader(text, url)
    except ManifestError:
        raise
    except ValueError as error:  # urljoin's message would repeat the address, tokens and all
        raise ManifestError("it holds a malformed URL") from error


def manifest_text(path: Path) -> str:
    """Reads a manifest that the user saved.

    Raises:
        ManifestError: The file is too large, is not UTF-8, or is no manifest.
    """
    try:
        data = read_bytes(path, MAX_BYTES)
        if is_manifest(beginning := decode(data[: 4 * _SNIFFED])):
            return data.decode(ENCODING)
    except ValueError as error:
        raise ManifestError(cause_of(error)) from None
    raise ManifestError(describe_other(beginning))


def _reader(text: str) -> Callable[[str, str], Manifest] | None:
    head = text[:_SNIFFED].lstrip("\ufeff \t\r\n")
    if head.startswith("#") and re.search(r"^\s*#EXTM3U", head, re.MULTILINE):
        return read_hls
    if head.startswith("<") and re.search(r"<(\w+:)?MPD\b", head) and not _HTML.search(head):
        return read_dash
    if head.startswith("{") and any(all(f'"{key}"' in head for key in keys) for keys in _VIMEO_KEYS):
        return read_vimeo
    return None
