"""Codec strings (RFC 6381) under the names that sessions use."""

from collections.abc import Iterable

from collector.manifests.model import Kind

_NAMES: dict[Kind, dict[str, str]] = {
    "video": {
        "avc": "h264", "hvc1": "h265", "hev1": "h265", "dvh": "h265", "vp8": "vp8", "vp08": "vp8",
        "vp9": "vp9", "vp09": "vp9", "av01": "av1", "vvc1": "h266", "vvi1": "h266",
    },
    "audio": {
        "mp4a.40.5": "heaac", "mp4a.40.05": "heaac", "mp4a.40.29": "heaac", "mp4a.40.34": "mp3",
        "mp4a.40.42": "xheaac", "mp4a.69": "mp3", "mp4a.6b": "mp3", "mp4a.a5": "ac3", "mp4a.a6": "eac3",
        "mp4a": "aaclc", "ac-3": "ac3", "ec-3": "eac3", "ac-4": "ac4", "opus": "opus", "vorbis": "vorbis",
        "flac": "flac",
    },
    "text": {"stpp": "ttml", "wvtt": "webvtt"},
}  # fmt: skip


def split_codecs(text: str | None) -> tuple[str, ...]:
    return tuple(codec.strip() for codec in (text or "").split(",") if codec.strip())


def codec_name(codecs: Iterable[str], kind: Kind) -> str | None:
    names = _NAMES[kind].items()
    return next(
        (name for codec in codecs for prefix, name in names if codec.lower().startswith(prefix)), None
    )


def kind_of(codecs: tuple[str, ...]) -> Kind | None:
    return next((kind for kind in _NAMES if codec_name(codecs, kind)), None)
