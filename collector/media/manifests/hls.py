"""HLS playlists (RFC 8216), with low-latency parts, delta updates, variables and ad marks.

The m3u8 package misnumbers delta updates, drops segments and refuses playlists that players accept.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from urllib.parse import parse_qsl, urljoin, urlsplit

from pydantic import BaseModel, ValidationError

from collector.media.manifests import hls_ads
from collector.media.manifests.codecs import codec_name, kind_of, split_codecs
from collector.media.manifests.model import (
    ByteRange,
    Cue,
    Key,
    Kind,
    ListedSegment,
    Manifest,
    ManifestError,
    Rendition,
    Resource,
    SegmentLimit,
    covered_share,
    positive,
    whole,
)

_ATTRIBUTE = re.compile(r'(?<![\w-])([\w-]+)\s*=\s*(?:"([^"]*)"|([^,]*))')
_MEDIA_KINDS: dict[str, Kind] = {"AUDIO": "audio", "VIDEO": "video", "SUBTITLES": "text"}
_URI = ""

Line = tuple[str, str]


class _Asset(BaseModel):
    URI: str


class _AssetList(BaseModel):
    ASSETS: list[_Asset]


def read_hls(text: str, url: str, imported: Mapping[str, str] | None = None) -> Manifest:
    variables: dict[str, str] = {}
    lines = list(_lines(text, url, imported or {}, variables))
    tags = {tag for tag, _ in lines}
    if tags & {"EXT-X-STREAM-INF", "EXT-X-MEDIA"}:
        return Manifest("hls-master", url, tuple(_variants(lines, url)), variables=variables)
    if not tags & {"EXTINF", "EXT-X-PART", "EXT-X-TARGETDURATION"}:
        raise ManifestError("the playlist lists neither variants nor segments")
    playlist = _MediaPlaylist(url)
    for tag, value in lines:
        playlist.read(tag, value)
    live = "EXT-X-ENDLIST" not in tags and ("EXT-X-PLAYLIST-TYPE", "VOD") not in lines
    return playlist.manifest(live=live, ended="EXT-X-ENDLIST" in tags)


def read_asset_list(text: str, url: str) -> tuple[str, ...]:
    """Return the addresses of the playlists that an interstitial's X-ASSET-LIST names.

    Raises:
        ManifestError: The text is no asset list.
    """
    try:
        assets = _AssetList.model_validate_json(text.lstrip("\ufeff")).ASSETS
        return tuple(urljoin(url, asset.URI) for asset in assets)
    except ValidationError as error:
        raise ManifestError("it is no asset list: that is JSON with ASSETS, each with a URI") from error
    except ValueError as error:
        raise ManifestError("it holds a malformed URL") from error


def _lines(text: str, url: str, imported: Mapping[str, str], variables: dict[str, str]) -> Iterator[Line]:
    """Yield each tag's name and value, or no name and a URI. `variables` gains those that are defined."""
    budget = SegmentLimit()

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
            if (name := given.get("IMPORT", "")) in imported:
                variables[name] = imported[name]
            if "NAME" in given:
                variables[given["NAME"]] = given.get("VALUE", "")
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
        self._segments: list[ListedSegment] = []
        self._parts: list[ListedSegment] = []
        self._cues: list[Cue] = []
        self._date_ranges: list[dict[str, str]] = []
        self._next = ListedSegment(Resource(""), 0, 0.0, None)
        self._range: str | None = None
        self._announced = False

    def read(self, tag: str, value: str) -> None:
        coming = self._next
        match tag:
            case "":
                self._add_segment(value)
            case "EXTINF":
                duration = re.match(r"\d{1,9}(\.\d*)?", value)
                ad = hls_ads.is_ad_title(value.partition(",")[2])
                self._next = replace(coming, duration_s=float(duration[0]) if duration else None, ad=ad)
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
            case "EXT-X-PROGRAM-DATE-TIME":
                self._next = replace(coming, date_s=hls_ads.read_date(value))
            case "EXT-X-DATERANGE":
                self._date_ranges.append(_attributes(value))
            case _:
                if cue := hls_ads.read_cue(tag, value, _attributes(value), coming.number):
                    self._cues.append(cue)

    def manifest(self, *, live: bool, ended: bool) -> Manifest:
        segments = _dated_backwards(self._segments)
        breaks = hls_ads.dated_breaks(self._date_ranges)
        SegmentLimit().spend(len(segments) * len(breaks) // 100, "")
        ads, _ = hls_ads.cued_numbers(segments, self._cues)
        ads |= {s.number for s in segments if s.ad or covered_share(s.date_s, s.duration_s, breaks) > 0.5}
        # The parts at the end belong to a segment that is not listed yet.
        if covered_share(self._next.date_s, 1.0, breaks) > 0.5:
            ads.add(self._next.number)
        untimed = sum(segment.duration_s is None for segment in segments)
        notes = [f"Segments with no duration: {untimed}."] if untimed else []
        if self._announced or not (live or ended):
            notes.append("The playlist may be cut short: it ends without a segment's URI or EXT-X-ENDLIST.")
        if breaks and all(segment.date_s is None for segment in segments):
            notes.append("Its ad breaks cannot be placed: it has no EXT-X-PROGRAM-DATE-TIME.")
        rendition = Rendition(
            name=self._url,
            segments=tuple(replace(each, ad=True) if each.number in ads else each for each in segments),
            parts=tuple(replace(each, ad=each.number in ads) for each in self._parts),
            cues=tuple(self._cues),
        )
        return Manifest(
            "hls",
            self._url,
            (rendition,),
            live,
            duration_s=self._next.start_s if ended else None,
            ad_playlists=self._interstitials("X-ASSET-URI"),
            ad_lists=self._interstitials("X-ASSET-LIST"),
            notes=tuple(notes),
        )

    def _interstitials(self, attribute: str) -> tuple[str, ...]:
        return tuple(
            urljoin(self._url, given[attribute])
            for given in self._date_ranges
            if given.get("CLASS") == "com.apple.hls.interstitial" and attribute in given
        )

    def _add_segment(self, uri: str) -> None:
        coming = self._next
        media = self._resource(uri, self._range, self._segments)
        self._segments.append(replace(coming, media=media))
        self._next = ListedSegment(
            media,
            coming.number + 1,
            start_s=_after(coming.start_s, coming.duration_s),
            duration_s=None,
            header=coming.header,
            discontinuity=coming.discontinuity,
            key=coming.key,
            date_s=_after(coming.date_s, coming.duration_s),
        )
        self._range, self._announced = None, False

    def _add_part(self, given: dict[str, str]) -> None:
        last = self._parts[-1] if self._parts and self._parts[-1].number == self._next.number else None
        self._parts.append(
            replace(
                self._next,
                media=self._resource(given.get("URI", ""), given.get("BYTERANGE"), self._parts),
                duration_s=positive(given.get("DURATION"), "part's DURATION"),
                offset_s=last.offset_s + (last.duration_s or 0.0) if last else 0.0,
                gap=given.get("GAP") == "YES",
            )
        )

    def _key(self, given: dict[str, str]) -> Key | None:
        if given.get("METHOD") != "AES-128":
            return None
        iv = re.fullmatch(r"0[xX]([0-9a-fA-F]{1,32})", given.get("IV", ""))
        return Key(urljoin(self._url, given.get("URI", "")), int(iv[1], 16) if iv else None)

    def _resource(self, uri: str, byte_range: str | None, earlier: list[ListedSegment]) -> Resource:
        """A range without an offset follows the previous one."""
        url = urljoin(self._url, uri)
        if not byte_range:
            return Resource(url)
        length, _, offset = byte_range.partition("@")
        previous = earlier[-1].media.range if earlier else None
        start = whole(offset, "byte range") if offset else previous.end if previous else 0
        return Resource(url, ByteRange(start, whole(length, "byte range")))


def _after(start_s: float | None, duration_s: float | None) -> float | None:
    return None if start_s is None or duration_s is None else start_s + duration_s


def _dated_backwards(segments: list[ListedSegment]) -> list[ListedSegment]:
    """Give a date to the segments before the first one that has a date."""
    dated = list(segments)
    for index in reversed(range(len(dated) - 1)):
        segment, end_s = dated[index], dated[index + 1].date_s
        if segment.date_s is None and end_s is not None and segment.duration_s:
            dated[index] = replace(segment, date_s=end_s - segment.duration_s)
    return dated
