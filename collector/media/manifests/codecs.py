"""A rendition's list of codec strings (RFC 6381)."""

from collections.abc import Iterable

from collector.media.manifests.model import Kind
from scoring.p1203.codec_strings import name_of

_KINDS: tuple[Kind, ...] = ("video", "audio", "text")


def split_codecs(text: str | None) -> tuple[str, ...]:
    return tuple(codec.strip() for codec in (text or "").split(",") if codec.strip())


def codec_name(codecs: Iterable[str], kind: Kind) -> str | None:
    return name_of(",".join(codecs), kind)


def kind_of(codecs: tuple[str, ...]) -> Kind | None:
    return next((kind for kind in _KINDS if codec_name(codecs, kind)), None)
