"""Parses the values of a manifest's attributes: numbers, and lists of codec strings (RFC 6381)."""

import re
from collections.abc import Iterable

from collector.media.manifests.model import ManifestError, RenditionKind
from scoring.p1203.codec_strings import name_of

_DECIMAL_OR_FRACTION = re.compile(
    r"\s*(?P<numerator>\d{1,19}(?:\.\d*)?)(?:/(?P<denominator>0*[1-9]\d{0,18}))?\s*"
)
_INTEGER = re.compile(r"\s*(-?\d{1,19})(?:\.0*)?\s*")
_CODEC_KINDS: tuple[RenditionKind, ...] = ("video", "audio", "text")


def parse_positive(text: str | None, name: str) -> float | None:
    """Parses a number or a fraction such as 30000/1001. Packagers write 0 for "unknown", so that gives None.

    Raises:
        ManifestError: The text is neither. The message calls the attribute `name`.
    """
    if text is None:
        return None
    match = _DECIMAL_OR_FRACTION.fullmatch(text)
    if not match:
        raise ManifestError(f"its {name} must be a number, not {text[:40]!r}")
    value = float(match["numerator"]) / int(match["denominator"] or 1)
    return value if value > 0 else None


def parse_int(text: str, name: str) -> int:
    """Parses a whole number, which may be written like 5.0.

    Raises:
        ManifestError: The text is not a whole number. The message calls the attribute `name`.
    """
    match = _INTEGER.fullmatch(text)
    if not match:
        raise ManifestError(f"its {name} must be a whole number, not {text[:40]!r}")
    return int(match[1])


def split_codecs(text: str | None) -> tuple[str, ...]:
    """Splits a list such as "avc1.64001f, mp4a.40.2" into its codec strings."""
    return tuple(codec.strip() for codec in (text or "").split(",") if codec.strip())


def codec_name(codecs: Iterable[str], kind: RenditionKind) -> str | None:
    """Returns our name, such as "h264", for the codec of this kind among `codecs`, if there is one."""
    return name_of(",".join(codecs), kind)


def kind_of(codecs: tuple[str, ...]) -> RenditionKind | None:
    """Returns the kind of a rendition with these codecs. One with both video and audio counts as video."""
    return next((kind for kind in _CODEC_KINDS if codec_name(codecs, kind)), None)
