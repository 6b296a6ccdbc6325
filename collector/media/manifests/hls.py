"""Reads HLS playlists (RFC 8216), with low-latency parts, delta updates, variables and ad marks.

A master playlist lists variants, and each variant's media playlist lists its segments. The m3u8 package is
not used, because it misnumbers delta updates, drops segments and refuses playlists that players accept.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from urllib.parse import parse_qsl, urljoin, urlsplit

from pydantic import BaseModel, ValidationError

from collector.media.manifests import hls_ads
from collector.media.manifests.model import (
    AdBreak,
    ByteRange,
    Cue,
    EncryptionKey,
    ListedSegment,
    Manifest,
    ManifestError,
    Rendition,
    RenditionKind,
    Resource,
    SegmentLimit,
    covered_share,
)
from collector.media.manifests.values import codec_name, kind_of, parse_int, parse_positive, split_codecs

_ATTRIBUTE = re.compile(r'(?<![\w-])([\w-]+)\s*=\s*(?:"([^"]*)"|([^,]*))')
_MEDIA_KINDS: dict[str, RenditionKind] = {"AUDIO": "audio", "VIDEO": "video", "SUBTITLES": "text"}
_VARIABLE = re.compile(r"\{\$([\w-]+)\}")
# This stands for the tag of a line that is only a URI.
_URI = ""

# A line is a tag and its value.
_Line = tuple[str, str]


class _Asset(BaseModel):
    """Names one ad's playlist."""

    URI: str


class _AssetList(BaseModel):
    """Lists the ads of one interstitial, which is a break whose ads have playlists of their own."""

    ASSETS: list[_Asset]


def read_hls(text: str, url: str, imported: Mapping[str, str] | None = None) -> Manifest:
    """Reads a master playlist or a media playlist.

    Args:
        text: The playlist.
        url: Its own URL, against which those in it are resolved.
        imported: For a media playlist, the variables of its master.

    Raises:
        ManifestError: It is malformed, lists nothing, or exceeds a limit.
    """
    variables: dict[str, str] = {}
    lines = list(_read_lines(text, url, imported or {}, variables))
    tags = {tag for tag, _ in lines}
    if tags & {"EXT-X-STREAM-INF", "EXT-X-MEDIA"}:
        return Manifest("hls-master", url, tuple(_master_renditions(lines, url)), variables=variables)
    if not tags & {"EXTINF", "EXT-X-PART", "EXT-X-TARGETDURATION"}:
        raise ManifestError("the playlist lists neither variants nor segments")
    reader = _MediaPlaylistReader(url)
    for tag, value in lines:
        reader.read(tag, value)
    ended = "EXT-X-ENDLIST" in tags
    live = not ended and ("EXT-X-PLAYLIST-TYPE", "VOD") not in lines
    return reader.manifest(live=live, ended=ended)


def read_asset_list(text: str, url: str) -> tuple[str, ...]:
    """Returns the URLs of the playlists that an interstitial's X-ASSET-LIST names.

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


def _read_lines(
    text: str, url: str, imported: Mapping[str, str], variables: dict[str, str]
) -> Iterator[_Line]:
    """Yields the tags and URIs with their variables filled in, and adds each definition to `variables`."""
    limit = SegmentLimit()

    def substitute(use: re.Match[str]) -> str:
        value = variables.get(use[1], use[0])
        # Variables that repeat each other could grow without bound, so 100 characters count as one segment.
        limit.count(len(value) // 100, value)
        return value

    for line in re.split(r"[\r\n]", text):
        line = line.strip()
        if not line:
            continue
        line = _VARIABLE.sub(substitute, line)
        if not line.startswith("#"):
            limit.count(1, url + line)
            yield _URI, line.strip()
            continue
        tag, _, value = line[1:].partition(":")
        if tag == "EXT-X-DEFINE":
            variables |= _defined_variables(_parse_attributes(value), url, imported)
        elif tag.startswith("EXT"):  # Any other line is a comment.
            if tag == "EXT-X-PART":
                limit.count(1)
            yield tag, value.strip()


def _defined_variables(attributes: dict[str, str], url: str, imported: Mapping[str, str]) -> dict[str, str]:
    """Reads an EXT-X-DEFINE, whose value comes from the playlist's URL, from its master, or from itself."""
    query = parse_qsl(urlsplit(url).query)
    defined = {name: value for name, value in query if name == attributes.get("QUERYPARAM")}
    imported_name = attributes.get("IMPORT", "")
    if imported_name in imported:
        defined[imported_name] = imported[imported_name]
    if "NAME" in attributes:
        defined[attributes["NAME"]] = attributes.get("VALUE", "")
    return defined


def _parse_attributes(text: str) -> dict[str, str]:
    return {name: quoted or bare.strip() for name, quoted, bare in _ATTRIBUTE.findall(text)}


def _master_renditions(lines: list[_Line], url: str) -> Iterator[Rendition]:
    """Yields a master playlist's variants, and then the alternative tracks that have their own playlists."""
    media_tags = [_parse_attributes(value) for tag, value in lines if tag == "EXT-X-MEDIA"]
    alternatives = [attributes for attributes in media_tags if "URI" in attributes]
    separate_audio_groups = {
        attributes.get("GROUP-ID") for attributes in alternatives if attributes.get("TYPE") == "AUDIO"
    }
    # Only a variant names the codec of the audio group that it uses.
    audio_codecs: dict[str | None, tuple[str, ...]] = {}
    stream_info = None
    for tag, value in lines:
        if tag == "EXT-X-STREAM-INF":
            stream_info = _parse_attributes(value)
        elif tag == "EXT-X-I-FRAME-STREAM-INF":
            attributes = _parse_attributes(value)
            if "URI" in attributes:
                yield replace(_variant(attributes, attributes["URI"], url), kind="image")
        elif tag == _URI and stream_info is not None:
            variant = _variant(stream_info, value, url)
            group = stream_info.get("AUDIO", "")
            audio_codecs[group] = tuple(codec for codec in variant.codecs if codec_name([codec], "audio"))
            yield replace(variant, muxed=False) if group in separate_audio_groups else variant
            stream_info = None
    if stream_info is not None:
        raise ManifestError("the playlist is cut short: its last variant has no URI")
    for attributes in alternatives:
        kind = _MEDIA_KINDS.get(attributes.get("TYPE", ""))
        yield Rendition(
            name=attributes["URI"],
            kind=kind,
            codecs=audio_codecs.get(attributes.get("GROUP-ID"), ()) if kind == "audio" else (),
            playlist=urljoin(url, attributes["URI"]),
        )


def _variant(attributes: dict[str, str], uri: str, url: str) -> Rendition:
    codecs = split_codecs(attributes.get("CODECS"))
    width, _, height = attributes.get("RESOLUTION", "0x0").lower().partition("x")
    bandwidth = parse_positive(attributes.get("BANDWIDTH"), "BANDWIDTH")
    kind: RenditionKind = "video"
    if "RESOLUTION" not in attributes:
        kind = kind_of(codecs) or "video"
    return Rendition(
        name=uri,
        kind=kind,
        bandwidth_kbps=bandwidth / 1000 if bandwidth else None,
        width=parse_int(width, "RESOLUTION's width") or None,
        height=parse_int(height, "RESOLUTION's height") or None,
        fps=parse_positive(attributes.get("FRAME-RATE"), "FRAME-RATE"),
        codecs=codecs,
        muxed=bool(codec_name(codecs, "audio")) if codecs else None,
        playlist=urljoin(url, uri),
    )


class _MediaPlaylistReader:
    """Reads a media playlist line by line.

    A tag applies to the next segment, or to all that follow. So tags are collected in a pending segment,
    which a line with a URI completes.
    """

    def __init__(self, url: str) -> None:
        self._url = url
        self._segments: list[ListedSegment] = []
        self._parts: list[ListedSegment] = []
        self._cues: list[Cue] = []
        self._date_ranges: list[dict[str, str]] = []
        self._pending = ListedSegment(Resource(""), number=0, start_s=0.0, duration_s=None)
        self._byte_range: str | None = None
        self._awaits_uri = False

    def read(self, tag: str, value: str) -> None:
        """Takes in the next line."""
        pending = self._pending
        match tag:
            case "":  # The line is a URI.
                self._add_segment(value)
            case "EXTINF":
                duration = re.match(r"\d{1,9}(\.\d*)?", value)
                ad = hls_ads.is_ad_title(value.partition(",")[2])
                self._pending = replace(pending, duration_s=float(duration[0]) if duration else None, ad=ad)
                self._awaits_uri = True
            case "EXT-X-PART":
                self._add_part(_parse_attributes(value))
            case "EXT-X-BYTERANGE":
                self._byte_range = value
            case "EXT-X-MEDIA-SEQUENCE":
                self._pending = replace(pending, number=pending.number + parse_int(value, tag))
            case "EXT-X-SKIP":
                skipped = parse_int(_parse_attributes(value).get("SKIPPED-SEGMENTS", ""), "SKIPPED-SEGMENTS")
                self._pending = replace(pending, number=pending.number + skipped, start_s=None)
            case "EXT-X-DISCONTINUITY-SEQUENCE" | "EXT-X-DISCONTINUITY":
                self._pending = replace(
                    pending, discontinuity=pending.discontinuity + parse_int(value or "1", tag)
                )
            case "EXT-X-MAP":
                attributes = _parse_attributes(value)
                header = self._resource(attributes.get("URI", ""), attributes.get("BYTERANGE"), [])
                self._pending = replace(pending, header=header)
            case "EXT-X-KEY":
                self._pending = replace(pending, key=self._key(_parse_attributes(value)))
            case "EXT-X-GAP":
                self._pending = replace(pending, gap=True)
            case "EXT-X-PROGRAM-DATE-TIME":
                self._pending = replace(pending, date_s=hls_ads.read_date(value))
            case "EXT-X-DATERANGE":
                self._date_ranges.append(_parse_attributes(value))
            case _:
                if cue := hls_ads.read_cue(tag, value, _parse_attributes(value), pending.number):
                    self._cues.append(cue)

    def manifest(self, *, live: bool, ended: bool) -> Manifest:
        """Returns all that was read. `ended` says that the playlist has an EXT-X-ENDLIST."""
        segments = _dated_backwards(self._segments)
        breaks = hls_ads.dated_breaks(self._date_ranges)
        ad_numbers = self._ad_numbers(segments, breaks)
        notes = []
        if untimed := [segment for segment in segments if segment.duration_s is None]:
            notes.append(f"Segments with no duration: {len(untimed)}.")
        if self._awaits_uri or not (live or ended):
            notes.append("The playlist may be cut short: it ends without a segment's URI or EXT-X-ENDLIST.")
        if breaks and all(segment.date_s is None for segment in segments):
            notes.append("Its ad breaks cannot be placed: it has no EXT-X-PROGRAM-DATE-TIME.")
        rendition = Rendition(
            name=self._url,
            segments=tuple(
                replace(segment, ad=True) if segment.number in ad_numbers else segment for segment in segments
            ),
            parts=tuple(replace(part, ad=part.number in ad_numbers) for part in self._parts),
            cues=tuple(self._cues),
        )
        return Manifest(
            "hls",
            self._url,
            (rendition,),
            live,
            duration_s=self._pending.start_s if ended else None,
            ad_playlists=self._interstitial_urls("X-ASSET-URI"),
            ad_lists=self._interstitial_urls("X-ASSET-LIST"),
            notes=tuple(notes),
        )

    def _ad_numbers(self, segments: list[ListedSegment], breaks: list[AdBreak]) -> set[int]:
        """Returns the numbers of the segments that a cue, a title or a dated break marks as ads."""
        SegmentLimit().count_ad_checks(len(segments), len(breaks))
        numbers, _ = hls_ads.cued_numbers(segments, self._cues)
        for segment in segments:
            if segment.ad or covered_share(segment.date_s, segment.duration_s, breaks) > 0.5:
                numbers.add(segment.number)
        # The parts at the end belong to a segment that is not listed yet, so its first second decides.
        if covered_share(self._pending.date_s, 1.0, breaks) > 0.5:
            numbers.add(self._pending.number)
        return numbers

    def _interstitial_urls(self, attribute: str) -> tuple[str, ...]:
        return tuple(
            urljoin(self._url, attributes[attribute])
            for attributes in self._date_ranges
            if attributes.get("CLASS") == "com.apple.hls.interstitial" and attribute in attributes
        )

    def _add_segment(self, uri: str) -> None:
        pending = self._pending
        media = self._resource(uri, self._byte_range, self._segments)
        self._segments.append(replace(pending, media=media))
        self._pending = ListedSegment(
            media,
            pending.number + 1,
            start_s=_end_s(pending.start_s, pending.duration_s),
            duration_s=None,
            header=pending.header,
            discontinuity=pending.discontinuity,
            key=pending.key,
            date_s=_end_s(pending.date_s, pending.duration_s),
        )
        self._byte_range, self._awaits_uri = None, False

    def _add_part(self, attributes: dict[str, str]) -> None:
        offset_s = 0.0
        if self._parts and self._parts[-1].number == self._pending.number:
            offset_s = self._parts[-1].offset_s + (self._parts[-1].duration_s or 0.0)
        self._parts.append(
            replace(
                self._pending,
                media=self._resource(attributes.get("URI", ""), attributes.get("BYTERANGE"), self._parts),
                duration_s=parse_positive(attributes.get("DURATION"), "part's DURATION"),
                offset_s=offset_s,
                gap=attributes.get("GAP") == "YES",
            )
        )

    def _key(self, attributes: dict[str, str]) -> EncryptionKey | None:
        if attributes.get("METHOD") != "AES-128":
            return None
        iv = re.fullmatch(r"0[xX]([0-9a-fA-F]{1,32})", attributes.get("IV", ""))
        return EncryptionKey(urljoin(self._url, attributes.get("URI", "")), int(iv[1], 16) if iv else None)

    def _resource(self, uri: str, byte_range: str | None, earlier: list[ListedSegment]) -> Resource:
        """Resolves a URI and a range, `length@offset`. The default offset is where `earlier` ends."""
        url = urljoin(self._url, uri)
        if not byte_range:
            return Resource(url)
        length, _, offset = byte_range.partition("@")
        previous = earlier[-1].media.range if earlier else None
        previous_end = previous.end if previous else 0
        start = parse_int(offset, "byte range") if offset else previous_end
        return Resource(url, ByteRange(start, parse_int(length, "byte range")))


def _end_s(start_s: float | None, duration_s: float | None) -> float | None:
    return None if start_s is None or duration_s is None else start_s + duration_s


def _dated_backwards(segments: list[ListedSegment]) -> list[ListedSegment]:
    """Gives a date to the segments before the first one that has a date."""
    dated = list(segments)
    for index in reversed(range(len(dated) - 1)):
        segment, end_s = dated[index], dated[index + 1].date_s
        if segment.date_s is None and end_s is not None and segment.duration_s:
            dated[index] = replace(segment, date_s=end_s - segment.duration_s)
    return dated
