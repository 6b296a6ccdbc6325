"""Translates codec strings as players and manifests write them (RFC 6381) to the names that sessions use."""

# The first prefix that matches is used, so the longer ones come first.
_NAMES = {
    "video": {
        "avc": "h264", "dva1": "h264", "dvav": "h264", "hvc1": "h265", "hev1": "h265", "dvh": "h265",
        "vp8": "vp8", "vp08": "vp8", "vp9": "vp9", "vp09": "vp9", "av01": "av1", "dav1": "av1",
        "vvc1": "h266", "vvi1": "h266",
    },
    "audio": {
        "mp4a.40.5": "heaac", "mp4a.40.05": "heaac", "mp4a.40.29": "heaac", "mp4a.40.33": "mp2",
        "mp4a.40.34": "mp3", "mp4a.40.42": "xheaac", "mp4a.69": "mp3", "mp4a.6b": "mp3", "mp4a.a5": "ac3",
        "mp4a.a6": "eac3", "mp4a.ad": "opus", "mp4a": "aaclc", "ac-3": "ac3", "ec-3": "eac3", "ac-4": "ac4",
        "opus": "opus", "vorbis": "vorbis", "flac": "flac",
    },
    "text": {"stpp": "ttml", "wvtt": "webvtt"},
}  # fmt: skip


def name_of(codecs: str, kind: str) -> str | None:
    """Returns the name of the first `video`, `audio` or `text` codec in a comma-separated list, or None.

    >>> name_of("hvc1.1.6.L93,mp4a.40.5", "audio")
    'heaac'
    """
    for codec in codecs.lower().split(","):
        for prefix, name in _NAMES.get(kind, {}).items():
            if codec.strip().startswith(prefix):
                return name
    return None
