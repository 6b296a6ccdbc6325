"""HLS playlists (RFC 8216), with low-latency parts, delta updates, variables and ad marks.

The m3u8 package misnumbers delta updates, drops segments and refuses playlists that players accept.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import parse_qsl, urljoin, urlsplit

from collector.manifests.codecs import codec_name, kind_of, split_codecs
from collector.manifests.model import (
    Budget,
    ByteRange,
    Key,
    Kind,
    Manifest,
    ManifestError,
    Rendition,
    Resource,
    Segment,
    positive,
    whole,
)

_ATTRIBUTE = re.compile(r'(?<![\w-])([\w-]+)\s*=\s*(?:"([^"]*)"|([^,]*))')
_MEDIA_KINDS: dict[str, Kind] = {"AUDIO": "audio", "VIDEO": "video", "SUBTITLES": "text"}
_URI = ""

Line = tuple[str, str]


def read_hls(text: str, url: str) -> Manifest:
    lines = list(_lines(text, url))
    tags = {tag for tag, _ in lines}
    if tags & {"EXT-X-STREAM-INF", "EXT-X-MEDIA"}:
        return Manifest("hls-master", url, tuple(_variants(lines, url)))
    if not tags & {"EXTINF", "EXT-X-PART", "EXT-X-TARGETDURATION"}:
        raise ManifestError("the playlist lists neither variants nor segments")
    playlist = _MediaPlaylist(url)
    for tag, value in lines:
        playlist.read(tag, value)
    live = "EXT-X-ENDLIST" not in tags and ("EXT-X-PLAYLIST-TYPE", "VOD") not in lines
    return playlist.manifest(live=live, ended="EXT-X-ENDLIST" in tags)


def _lines(text: str, url: str) -> Iterator[Line]:
    """Each tag's name and value, or no name and a URI, with variables filled in."""
    variables: dict[str, str] = {}
    budget = Budget()

    def variable(use: re.Match[str]) -> str:
        value = variables.get(use[1], use[0])
        budget.spend(len(value) // 100, value)
        return value

    for line in filter(None, map(str.strip, re.split(r"[\r\n]", text))):
        line = re.sub(r"\{\$([\w-]+)\}", variable, line)
        tag, _, value = line[1:].partition(":") if line.startswith("#") else (_URI, "", line)
        if tag == "EXT-X-DEFINE":
            given = _attributes(value)
            variables |= {k: v for k, v in parse_qsl(urlsplit(url).query) if k == given.get("QUERYPARAM")}
            variables[given.get("NAME", "")] = given.get("VALUE", "")
        elif tag.startswith("EXT") or not line.startswith("#"):
            budget.spend(tag in (_URI, "EXT-X-PART"), "" if tag else url + value)
            yield tag, value.strip()


def _attributes(text: str) -> dict[str, str]:
    return {name: quoted or bare.strip() for name, quoted, bare in _ATTRIBUTE.findall(text)}


def _variants(lines: list[Line], url: str) -> Iterator[Rendition]:
    media = [given for tag, value in lines if tag == "EXT-X-MEDIA" and "URI" in (given := _attributes(value))]
    audio_apart = {given.get("GROUP-ID") for given in media if given.get("TYPE") == "AUDIO"}
    audio_codecs: dict[str | None, tuple[str, ...]] = {}
    variant = None
    for tag, value in lines:
        if tag == "EXT-X-STREAM-INF":
            variant = _attributes(value)
        elif tag == "EXT-X-I-FRAME-STREAM-INF" and "URI" in (given := _attributes(value)):
            yield replace(_variant(given, given["URI"], url), kind="image")
        elif tag == _URI and variant is not None:
            found = _variant(variant, value, url)
            group = variant.get("AUDIO", "")
            audio_codecs[group] = tuple(codec for codec in found.codecs if codec_name([codec], "audio"))
            yield replace(found, muxed=False) if group in audio_apart else found
            variant = None
    if variant is not None:
        raise ManifestError("the playlist is cut short: its last variant has no URI")
    for given in media:
        kind = _MEDIA_KINDS.get(given.get("TYPE", ""))
        yield Rendition(
            name=given["URI"],
            kind=kind,
            codecs=audio_codecs.get(given.get("GROUP-ID"), ()) if kind == "audio" else (),
            playlist=urljoin(url, given["URI"]),
        )


def _variant(given: dict[str, str], uri: str, url: str) -> Rendition:
    codecs = split_codecs(given.get("CODECS"))
    width, _, height = given.get("RESOLUTION", "0x0").lower().partition("x")
    bandwidth = positive(given.get("BANDWIDTH"), "BANDWIDTH")
    return Rendition(
        name=uri,
        kind="video" if "RESOLUTION" in given else kind_of(codecs) or "video",
        bandwidth_kbps=bandwidth and bandwidth / 1000,
        width=whole(width, "RESOLUTION's width") or None,
        height=whole(height, "RESOLUTION's height") or None,
        fps=positive(given.get("FRAME-RATE"), "FRAME-RATE"),
        codecs=codecs,
        muxed=bool(codec_name(codecs, "audio")) if codecs else None,
        playlist=urljoin(url, uri),
    )


class _MediaPlaylist:
    """Tags apply to the segment that follows them, or to all that follow."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._segments: list[Segment] = []
        self._parts: list[Segment] = []
        self._ad_playlists: list[str] = []
        self._next = Segment(Resource(""), 0, 0.0, None)
        self._range: str | None = None
        self._ad_left_s = 0.0
        self._announced = False

    def read(self, tag: str, value: str) -> None:
        coming = self._next
        match tag:
            case "":
                self._add_segment(value)
            case "EXTINF":
                duration = re.match(r"\d{1,9}(\.\d*)?", value)
                # Twitch names its stitched ads in the title.
                self._next = replace(
                    coming, duration_s=float(duration[0]) if duration else None, ad="Amazon" in value
                )
                self._announced = True
            case "EXT-X-PART":
                self._add_part(_attributes(value))
            case "EXT-X-BYTERANGE":
                self._range = value
            case "EXT-X-MEDIA-SEQUENCE":
                self._next = replace(coming, number=coming.number + whole(value, tag))
            case "EXT-X-SKIP":
                skipped = whole(_attributes(value).get("SKIPPED-SEGMENTS", ""), "SKIPPED-SEGMENTS")
                self._next = replace(coming, number=coming.number + skipped, start_s=None)
            case "EXT-X-DISCONTINUITY-SEQUENCE" | "EXT-X-DISCONTINUITY":
                self._next = replace(coming, discontinuity=coming.discontinuity + whole(value or "1", tag))
            case "EXT-X-MAP":
                given = _attributes(value)
                header = self._resource(given.get("URI", ""), given.get("BYTERANGE"), [])
                self._next = replace(coming, header=header)
            case "EXT-X-KEY":
                self._next = replace(coming, key=self._key(_attributes(value)))
            case "EXT-X-GAP":
                self._next = replace(coming, gap=True)
            case "EXT-X-CUE-OUT":
                length = re.match(r'(?:DURATION="?)?(\d{1,9}(?:\.\d*)?)', value)
                self._ad_left_s = (length and float(length[1])) or float("inf")
            case "EXT-X-CUE-OUT-CONT":  # a live window can open in the middle of a break
                self._ad_left_s = self._ad_left_s if self._segments else float("inf")
            case "EXT-X-CUE-IN":
                self._ad_left_s = 0.0
            case "EXT-X-DATERANGE":
                given = _attributes(value)
                if given.get("CLASS") == "com.apple.hls.interstitial" and "X-ASSET-URI" in given:
                    self._ad_playlists.append(urljoin(self._url, given["X-ASSET-URI"]))

    def manifest(self, *, live: bool, ended: bool) -> Manifest:
        segments = self._segments
        untimed = sum(segment.duration_s is None for segment in segments)
        notes = [f"Segments with no duration: {untimed}."] if untimed else []
        if self._announced or not (live or ended):
            notes.append("The playlist may be cut short: it ends without a segment's URI or EXT-X-ENDLIST.")
        rendition = Rendition(name=self._url, segments=tuple(segments), parts=tuple(self._parts))
        duration_s = self._next.start_s if ended else None
        return Manifest("hls", self._url, (rendition,), live, duration_s, (*self._ad_playlists,), (*notes,))

    def _add_segment(self, uri: str) -> None:
        coming = self._next
        media = self._resource(uri, self._range, self._segments)
        self._segments.append(replace(coming, media=media, ad=coming.ad or self._in_break))
        self._ad_left_s -= coming.duration_s or 0
        end_s = (
            None if None in (coming.start_s, coming.duration_s) else _sum(coming.start_s, coming.duration_s)
        )
        self._next = Segment(
            media, coming.number + 1, end_s, None, coming.header, coming.discontinuity, key=coming.key
        )
        self._range, self._announced = None, False

    def _add_part(self, given: dict[str, str]) -> None:
        last = self._parts[-1] if self._parts and self._parts[-1].number == self._next.number else None
        self._parts.append(
            replace(
                self._next,
                media=self._resource(given.get("URI", ""), given.get("BYTERANGE"), self._parts),
                duration_s=positive(given.get("DURATION"), "part's DURATION"),
                offset_s=_sum(last.offset_s, last.duration_s) if last else 0.0,
                ad=self._in_break,
                gap=given.get("GAP") == "YES",
            )
        )

    def _key(self, given: dict[str, str]) -> Key | None:
        if given.get("METHOD") != "AES-128":
            return None
        iv = re.fullmatch(r"0[xX]([0-9a-fA-F]{1,32})", given.get("IV", ""))
        return Key(urljoin(self._url, given.get("URI", "")), int(iv[1], 16) if iv else None)

    @property
    def _in_break(self) -> bool:
        """A break's stated length is often rounded up."""
        return self._ad_left_s > 0.5

    def _resource(self, uri: str, byte_range: str | None, earlier: list[Segment]) -> Resource:
        """A range without an offset follows the previous one."""
        url = urljoin(self._url, uri)
        if not byte_range:
            return Resource(url)
        length, _, offset = byte_range.partition("@")
        previous = earlier[-1].media.range if earlier else None
        start = whole(offset, "byte range") if offset else previous.end if previous else 0
        return Resource(url, ByteRange(start, whole(length, "byte range")))


def _sum(start_s: float | None, duration_s: float | None) -> float:
    return (start_s or 0.0) + (duration_s or 0.0)
