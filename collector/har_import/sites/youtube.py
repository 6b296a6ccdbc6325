"""YouTube before SABR: videoplayback?itag=&range=&clen=&dur=, or sq= in place of range."""

import hashlib
import re
from dataclasses import replace
from urllib.parse import parse_qsl, unquote, urlsplit

from collector.har_import.sites.site import Site
from collector.media.manifests.model import ByteRange, Resource
from storage.imported import ImportedTrack, Place

# From youtube-dl's table of formats. An itag does not fix the width or the exact frame rate.
_HEIGHTS = {
    "h264": {160: 144, 133: 240, 134: 360, 135: 480, 212: 480, 136: 720, 298: 720, 137: 1080, 299: 1080,
             264: 1440, 266: 2160},
    "vp9": {278: 144, 242: 240, 243: 360, 244: 480, 245: 480, 246: 480, 247: 720, 302: 720, 248: 1080,
            303: 1080, 271: 1440, 308: 1440, 313: 2160, 315: 2160},
    "av1": {394: 144, 395: 240, 396: 360, 397: 480, 398: 720, 399: 1080, 400: 1440, 401: 2160},
}  # fmt: skip
_PICTURES = {
    str(itag): ImportedTrack(codec, height=h) for codec, by in _HEIGHTS.items() for itag, h in by.items()
}
_SOUNDS = {
    "139": "heaac", "140": "aaclc", "141": "aaclc", "171": "vorbis", "172": "vorbis",
    "249": "opus", "250": "opus", "251": "opus",
}  # fmt: skip
# A file's index has an entry of 12 to 20 bytes for every 5 s or so.
_HEADER_BYTES, _INDEX_BYTES_A_SECOND = 2000, 5


def _parameters(url: str) -> dict[str, str]:
    """An MPD writes them as /name/value/, and the player as a query."""
    parts = urlsplit(url)
    steps = re.sub(r"^/(videoplayback|api/manifest/\w+)/?", "", parts.path).split("/")
    return dict(zip(steps[::2], map(unquote, steps[1::2]), strict=False)) | dict(parse_qsl(parts.query))


def _number(text: str | None) -> float | None:
    return float(text) if text and re.fullmatch(r"[0-9]{1,15}(\.[0-9]*)?", text) else None


def _range(given: dict[str, str]) -> ByteRange | None:
    first, last = map(_number, given.get("range", "").partition("-")[::2])
    return (
        None
        if first is None or last is None or last < first
        else ByteRange(int(first), int(last - first) + 1)
    )


def _video(url: str) -> str:
    """The id can be a token that is bound to the viewer."""
    return hashlib.sha256(_parameters(url).get("id", "").encode(errors="replace")).hexdigest()[:8]


def _place(url: str) -> Place | None:
    given = _parameters(url)
    if "/videoplayback" not in url or not (itag := given.get("itag", "")[:8]):
        return None
    is_sound = itag in _SOUNDS or given.get("mime", "").startswith("audio")
    buffered_ms = _number(given.get("rbuf"))
    place = Place(
        matched_by="site",
        kind="audio" if is_sound else "video",
        video=_video(url),
        stream=itag,
        ad=given.get("ctier") == "L",
        buffered_s=buffered_ms and buffered_ms / 1000,
        muxed=False,
        picture=_PICTURES.get(itag, ImportedTrack()),
        sound=ImportedTrack(_SOUNDS.get(itag)),
    )
    duration_s, size, asked = _number(given.get("dur")), _number(given.get("clen")), _range(given)
    if (sequence := _number(given.get("sq"))) is not None:
        if sequence == 0:
            return replace(place, kind="header")
        return replace(place, number=int(sequence) - 1, duration_s=duration_s or None)
    if not asked:
        return replace(place, whole_file=True, muxed=None)
    if asked.offset == 0 and asked.length <= _HEADER_BYTES + _INDEX_BYTES_A_SECOND * (duration_s or 0):
        return replace(place, kind="header")
    if not duration_s or not size:
        return place
    return replace(
        place,
        start_s=asked.offset / size * duration_s,
        duration_s=asked.length / size * duration_s,
        by_share=True,
        video_duration_s=duration_s,
    )


def _canonical(resource: Resource) -> Resource:
    """`lmt`, the time of encoding, tells one video's file from another's."""
    given = _parameters(resource.url)
    if "/videoplayback" not in resource.url or "itag" not in given:
        return resource
    name = "-".join(given.get(name, "") for name in ("itag", "lmt", "sq"))
    return Resource(f"/videoplayback/{name}", _range(given) or resource.range)


SITE = Site(re.compile(r"https?://([\w-]+\.)*googlevideo\.com[:/]"), _place, _video, _canonical)
