"""Reads YouTube's /videoplayback URLs, as they were before its server-side adaptive bitrate (SABR).

These parameters are used:

    id      the video                   range   the bytes that are requested
    itag    the format                  sq      in place of `range`, the segment's number
    mime    the MIME type               clen    the size of the whole file
    lmt     when it was encoded         dur     the duration of the file or, with `sq`, of the segment
    ctier   "L" for an ad               rbuf    the milliseconds that the player has buffered
"""

import hashlib
import re
from dataclasses import replace
from urllib.parse import parse_qsl, unquote, urlsplit

from collector.har_import.sites.rules import SiteRules
from collector.media.manifests.model import ByteRange, Resource
from storage.imported import ImportedTrack, Place

# These come from youtube-dl's table of formats. An itag does not fix the width or the exact frame rate.
_HEIGHTS_BY_CODEC_AND_ITAG = {
    "h264": {160: 144, 133: 240, 134: 360, 135: 480, 212: 480, 136: 720, 298: 720, 137: 1080, 299: 1080,
             264: 1440, 266: 2160},
    "vp9": {278: 144, 242: 240, 243: 360, 244: 480, 245: 480, 246: 480, 247: 720, 302: 720, 248: 1080,
            303: 1080, 271: 1440, 308: 1440, 313: 2160, 315: 2160},
    "av1": {394: 144, 395: 240, 396: 360, 397: 480, 398: 720, 399: 1080, 400: 1440, 401: 2160},
}  # fmt: skip
_PICTURES_BY_ITAG = {
    str(itag): ImportedTrack(codec, height=height)
    for codec, heights in _HEIGHTS_BY_CODEC_AND_ITAG.items()
    for itag, height in heights.items()
}
_AUDIO_CODECS_BY_ITAG = {
    "139": "heaac", "140": "aaclc", "141": "aaclc", "171": "vorbis", "172": "vorbis",
    "249": "opus", "250": "opus", "251": "opus",
}  # fmt: skip
_MAX_ITAG_LENGTH = 8
# A file begins with its header and an index, which has an entry of 12 to 20 bytes for every 5 s or so.
_MAX_HEADER_BYTES = 2000
_MAX_INDEX_BYTES_PER_S = 5


def _read_place(url: str) -> Place | None:
    parameters = _parameters(url)
    itag = parameters.get("itag", "")[:_MAX_ITAG_LENGTH]
    if "/videoplayback" not in url or not itag:
        return None
    is_sound = itag in _AUDIO_CODECS_BY_ITAG or parameters.get("mime", "").startswith("audio")
    buffered_ms = _parse_number(parameters.get("rbuf"))
    place = Place(
        matched_by="site",
        kind="audio" if is_sound else "video",
        video=_video_name(url),
        stream=itag,
        ad=parameters.get("ctier") == "L",
        buffered_s=None if buffered_ms is None else buffered_ms / 1000,
        muxed=False,
        picture=_PICTURES_BY_ITAG.get(itag, ImportedTrack()),
        sound=ImportedTrack(_AUDIO_CODECS_BY_ITAG.get(itag)),
    )
    return _with_position(place, parameters)


def _with_position(place: Place, parameters: dict[str, str]) -> Place:
    """Adds where the request lies in its video, by its segment number or else by its byte range."""
    duration_s = _parse_number(parameters.get("dur"))
    sequence_number = _parse_number(parameters.get("sq"))
    if sequence_number == 0:
        return replace(place, kind="header")
    if sequence_number is not None:
        return replace(place, number=int(sequence_number) - 1, duration_s=duration_s or None)

    requested = _byte_range(parameters)
    if requested is None:
        return replace(place, whole_file=True, muxed=None)
    max_header_bytes = _MAX_HEADER_BYTES + _MAX_INDEX_BYTES_PER_S * (duration_s or 0)
    if requested.offset == 0 and requested.length <= max_header_bytes:
        return replace(place, kind="header")
    file_size = _parse_number(parameters.get("clen"))
    if not duration_s or not file_size:
        return place
    return replace(
        place,
        start_s=requested.offset / file_size * duration_s,
        duration_s=requested.length / file_size * duration_s,
        by_share=True,
        video_duration_s=duration_s,
    )


def _canonicalize(resource: Resource) -> Resource:
    """Names a segment by its format and number, and by `lmt`, which distinguishes the videos' files."""
    parameters = _parameters(resource.url)
    if "/videoplayback" not in resource.url or "itag" not in parameters:
        return resource
    name = "-".join(parameters.get(key, "") for key in ("itag", "lmt", "sq"))
    return Resource(f"/videoplayback/{name}", _byte_range(parameters) or resource.range)


def _video_name(url: str) -> str:
    """Returns a digest of the video's id, because that can be a token that is bound to the viewer."""
    video_id = _parameters(url).get("id", "")
    return hashlib.sha256(video_id.encode(errors="replace")).hexdigest()[:8]


def _parameters(url: str) -> dict[str, str]:
    """Returns a URL's parameters. An MPD writes them as /name/value/, and the player as a query."""
    parts = urlsplit(url)
    steps = re.sub(r"^/(videoplayback|api/manifest/\w+)/?", "", parts.path).split("/")
    in_path = dict(zip(steps[::2], map(unquote, steps[1::2]), strict=False))
    return in_path | dict(parse_qsl(parts.query))


def _byte_range(parameters: dict[str, str]) -> ByteRange | None:
    first_text, _, last_text = parameters.get("range", "").partition("-")
    first, last = _parse_number(first_text), _parse_number(last_text)
    if first is None or last is None or last < first:
        return None
    return ByteRange(int(first), int(last - first) + 1)


def _parse_number(text: str | None) -> float | None:
    return float(text) if text and re.fullmatch(r"[0-9]{1,15}(\.[0-9]*)?", text) else None


RULES = SiteRules(
    url_pattern=re.compile(r"https?://([\w-]+\.)*googlevideo\.com[:/]"),
    read_place=_read_place,
    manifest_video=_video_name,
    canonicalize=_canonicalize,
)
