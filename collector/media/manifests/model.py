"""Defines the data types that a manifest of any format is read into."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from storage.errors import InputError

MAX_SEGMENTS = 500_000
MAX_URL_LENGTH = 8000
MAX_AD_MARKS = 2000

# What a rendition holds. "image" is for thumbnails and for the tracks that serve fast seeking.
RenditionKind = Literal["video", "audio", "text", "image"]

# A field of a DASH template is like $Number$ or $Number%05d$, and $$ stands for a dollar sign.
_TEMPLATE_FIELD = re.compile(r"\$(?P<name>\w*)(?:%0(?P<width>\d{1,2})d)?\$")


class ManifestError(InputError):
    """The text is not a manifest that we can read."""


class ByteRange(NamedTuple):
    """Names a part of a file. `end` is the first byte after it."""

    offset: int
    length: int

    @property
    def end(self) -> int:
        return self.offset + self.length


class Resource(NamedTuple):
    """Names a file, or a range of one."""

    url: str
    range: ByteRange | None = None


class EncryptionKey(NamedTuple):
    """Names the key of a segment that is encrypted whole with AES-128. The default IV is its number."""

    url: str
    iv: int | None


class SourceClock(NamedTuple):
    """Ties the times of a live DASH representation to the dates at which its source produces them.

    Attributes:
        stream_zero_s: The Unix time of position 0 in the stream, from which a segment's `start_s` counts.
        media_zero_s: The Unix time of timestamp 0 in the media itself.
    """

    stream_zero_s: float
    media_zero_s: float


class AdBreak(NamedTuple):
    """Holds the start and the end of a stretch of a stream that is marked as ads."""

    start_s: float
    end_s: float


class Cue(NamedTuple):
    """Describes an HLS tag that marks an ad break.

    Attributes:
        number: The number of the segment after the tag.
        kind: "out" leaves the content for a break, "continued" lies within one, and "in" returns.
        left_s: How much of the break is left, if the tag says.
    """

    number: int
    kind: Literal["out", "continued", "in"]
    left_s: float | None = None


@dataclass(frozen=True, slots=True)
class ListedSegment:
    """Describes one segment as a manifest lists it, or one part of a low-latency segment.

    Attributes:
        media: Where its bytes are.
        number: Its sequence number. A part has that of its segment.
        start_s: Its position in the stream, or None if the manifest does not tell.
        duration_s: Its length, or None if the manifest does not tell.
        header: The initialization segment that it needs.
        discontinuity: HLS's count of the breaks in timestamps or coding before it.
        ad: The manifest marks it as an ad.
        gap: The manifest says that it is missing.
        offset_s: How far into its segment a part begins.
        key: The key that decrypts it.
        date_s: Its EXT-X-PROGRAM-DATE-TIME, in seconds since 1970.
    """

    media: Resource
    number: int
    start_s: float | None
    duration_s: float | None
    header: Resource | None = None
    discontinuity: int = 0
    ad: bool = False
    gap: bool = False
    offset_s: float = 0.0
    key: EncryptionKey | None = None
    date_s: float | None = None


@dataclass(frozen=True)
class SegmentSeries:
    """Describes a run of equal DASH segments by their template. A live stream's run is endless.

    Attributes:
        url: The template, which still holds `$Number$` or `$Time$`.
        first_number: The first segment's `$Number$`.
        first_tick: The first segment's `$Time$`.
        duration_ticks: Each segment's duration.
        timescale: The ticks in a second.
        start_s: The first segment's position in the stream.
        header: The initialization segment.
        ad_breaks: A segment is an ad if most of it lies in these.
    """

    url: str
    first_number: int
    first_tick: int
    duration_ticks: int
    timescale: int
    start_s: float
    header: Resource | None
    ad_breaks: tuple[AdBreak, ...] = ()

    def segment(self, index: int) -> ListedSegment:
        """Returns one segment of the run, counted from 0."""
        number, duration_s = self.first_number + index, self.duration_ticks / self.timescale
        url = fill_template(self.url, Number=number, Time=self.first_tick + index * self.duration_ticks)
        start_s = self.start_s + index * duration_s
        ad = covered_share(start_s, duration_s, self.ad_breaks) > 0.5
        return ListedSegment(Resource(url), number, start_s, duration_s, self.header, ad=ad)

    def candidates(self, url: str) -> list[ListedSegment]:
        """Returns the segments whose number or time could be a number in `url`. This needs no clock."""
        numbers = {int(digits) for digits in re.findall(r"\d{1,19}", url)}
        indexes = {number - self.first_number for number in numbers}
        indexes |= {(number - self.first_tick) // self.duration_ticks for number in numbers}
        return [self.segment(index) for index in sorted(indexes) if index >= 0]


@dataclass(frozen=True, kw_only=True)
class Rendition:
    """Describes one track at one quality: an HLS variant or playlist, or a DASH representation.

    Attributes:
        name: Its id, or else its URI.
        muxed: Whether the sound is in the picture's segments, or None if that is not known.
        playlist: The URL of an HLS variant's own playlist.
        position: The indexes of a DASH representation's period, of its adaptation set, and of itself.
        parts: The parts of a low-latency playlist's latest segments.
        series: The endless run of segments that a live MPD describes.
        single_file: Its one segment is a whole file, which has an index of its own.
        end_s: The period's end. It is set where durations are nominal, as the last segment really ends there.
        inline_header: The initialization segment, where the manifest itself holds it.
        cues: The ad cues of an HLS playlist.
        clock: When the source of a live DASH representation produces its media.
    """

    name: str
    kind: RenditionKind | None = None
    bandwidth_kbps: float | None = None
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    codecs: tuple[str, ...] = ()
    muxed: bool | None = None
    playlist: str | None = None
    position: tuple[int, int, int] | None = None
    segments: tuple[ListedSegment, ...] = ()
    parts: tuple[ListedSegment, ...] = ()
    series: SegmentSeries | None = None
    single_file: bool = False
    end_s: float | None = None
    inline_header: bytes = b""
    cues: tuple[Cue, ...] = ()
    clock: SourceClock | None = None


@dataclass(frozen=True)
class Manifest:
    """Holds what a manifest says of its stream.

    Attributes:
        live: Whether the stream is live. An HLS master playlist does not tell.
        ad_playlists: The URLs of HLS interstitials, which are ads with playlists of their own.
        notes: Sentences on what is odd or missing in it.
        ad_lists: The URLs of JSON lists of interstitials' playlists.
        variables: What a master playlist defines for its media playlists to import.
    """

    format: Literal["hls-master", "hls", "dash", "vimeo"]
    url: str
    renditions: tuple[Rendition, ...]
    live: bool | None = None
    duration_s: float | None = None
    ad_playlists: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    ad_lists: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)


class SegmentLimit:
    """Counts segments before they are made, because a few bytes of manifest can ask for billions."""

    def __init__(self) -> None:
        self._total = 0

    def count(self, segments: int, url: str = "") -> None:
        """Adds segments that have this URL or template. Each 1000 characters of it count them once more.

        Raises:
            ManifestError: The URL is too long, or the total has passed `MAX_SEGMENTS`.
        """
        self.check_url(url)
        self._total += segments * (1 + len(url) // 1000)
        if self._total > MAX_SEGMENTS:
            raise ManifestError(f"it lists more than the limit of {MAX_SEGMENTS:,} segments")

    def count_ad_checks(self, segments: int, breaks: int) -> None:
        """Adds the work of comparing each segment with each ad break. A hundred comparisons count as one."""
        self.count(segments * breaks // 100)

    def check_url(self, url: str) -> None:
        """Raises `ManifestError` if the URL is longer than `MAX_URL_LENGTH`."""
        if len(url) > MAX_URL_LENGTH:
            raise ManifestError(
                f"it has a URL of {len(url):,} characters, and the limit is {MAX_URL_LENGTH:,}"
            )


def covered_share(start_s: float | None, duration_s: float | None, breaks: Iterable[AdBreak]) -> float:
    """Returns the share of a segment that lies in ad breaks, which is 0 if its times are unknown."""
    if start_s is None or not duration_s:
        return 0.0
    end_s = start_s + duration_s
    overlapping = [ad_break for ad_break in breaks if ad_break.start_s < end_s and ad_break.end_s > start_s]
    covered_s, counted_until_s = 0.0, start_s
    for ad_break in sorted(overlapping):
        from_s, until_s = max(ad_break.start_s, counted_until_s), min(ad_break.end_s, end_s)
        covered_s += max(until_s - from_s, 0.0)
        counted_until_s = max(until_s, counted_until_s)
    return covered_s / duration_s


def fill_template(template: str, **values: object) -> str:
    """Puts `values` into the fields of a DASH template, and leaves the other fields as they are.

    A template is filled twice, so `$$` is kept until the last time, which is when `Number` is given.
    """

    def filled(match: re.Match[str]) -> str:
        name = match["name"]
        if name in values:
            return str(values[name]).zfill(int(match["width"] or 0))
        if not name and "Number" in values:
            return "$"
        return match[0]

    return _TEMPLATE_FIELD.sub(filled, template)
