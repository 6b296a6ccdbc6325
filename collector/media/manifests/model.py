"""What a manifest of any format lists."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from storage.errors import InputError

MAX_SEGMENTS = 500_000
MAX_URL_LENGTH = 8000
MAX_AD_MARKS = 2000

Kind = Literal["video", "audio", "text", "image"]

_FIELD = re.compile(r"\$(\w*)(?:%0(\d{1,2})d)?\$")


class ManifestError(InputError):
    """The text is not a manifest that we can read."""


class ByteRange(NamedTuple):
    offset: int
    length: int

    @property
    def end(self) -> int:
        return self.offset + self.length


class Resource(NamedTuple):
    url: str
    range: ByteRange | None = None


class Key(NamedTuple):
    """For a segment that is AES-128 as a whole. Without `iv`, the segment's number stands for it."""

    url: str
    iv: int | None


class AdBreak(NamedTuple):
    start_s: float
    end_s: float


class Cue(NamedTuple):
    """An HLS tag before segment `number` that starts, continues or ends an ad break with `left_s` to go."""

    number: int
    says: Literal["out", "continued", "in"]
    left_s: float | None = None


@dataclass(frozen=True, slots=True)
class ListedSegment:
    """One segment, or one part of a low-latency segment, which begins `offset_s` into segment `number`.

    `start_s` is None where the manifest does not tell. `date_s` is the segment's EXT-X-PROGRAM-DATE-TIME
    in seconds since 1970. `ad` says that the manifest marks it as an ad.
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
    key: Key | None = None
    date_s: float | None = None


@dataclass(frozen=True)
class Series:
    """A live stream's endless run of equal segments. `url` still holds `$Number$` or `$Time$`."""

    url: str
    first_number: int
    first_tick: int
    ticks: int
    timescale: int
    start_s: float
    header: Resource | None
    ad_breaks: tuple[AdBreak, ...] = ()

    def segment(self, index: int) -> ListedSegment:
        number, duration_s = self.first_number + index, self.ticks / self.timescale
        url = fill(self.url, Number=number, Time=self.first_tick + index * self.ticks)
        start_s = self.start_s + index * duration_s
        ad = covered_share(start_s, duration_s, self.ad_breaks) > 0.5
        return ListedSegment(Resource(url), number, start_s, duration_s, self.header, ad=ad)

    def candidates(self, url: str) -> list[ListedSegment]:
        """The segments that a number in `url` could stand for. This needs no clock."""
        numbers = {int(digits) for digits in re.findall(r"\d{1,19}", url)}
        indexes = {number - self.first_number for number in numbers}
        indexes |= {(number - self.first_tick) // self.ticks for number in numbers}
        return [self.segment(index) for index in sorted(indexes) if index >= 0]


@dataclass(frozen=True, kw_only=True)
class Rendition:
    """`playlist` is the address of an HLS variant's own playlist; `position` is a DASH representation's.

    `muxed` says whether the sound is in the picture's segments. `single_file` has an index, not a list.
    `end_s` is set where durations are nominal, so that the last segment really ends with its period.
    """

    name: str
    kind: Kind | None = None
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
    series: Series | None = None
    single_file: bool = False
    end_s: float | None = None
    inline_header: bytes = b""
    cues: tuple[Cue, ...] = ()


@dataclass(frozen=True)
class Manifest:
    """A manifest's renditions.

    HLS interstitials are ads with playlists of their own. `ad_playlists` are the addresses of such playlists,
    and `ad_lists` those of JSON lists of them. `variables` are what a master's playlists may import.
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
        self._spent = 0

    def spend(self, count: int, url: str) -> None:
        if len(url) > MAX_URL_LENGTH:
            raise ManifestError(
                f"it has a URL of {len(url):,} characters, and the limit is {MAX_URL_LENGTH:,}"
            )
        self._spent += count * (1 + len(url) // 1000)
        if self._spent > MAX_SEGMENTS:
            raise ManifestError(f"it lists more than the limit of {MAX_SEGMENTS:,} segments")


def covered_share(start_s: float | None, duration_s: float | None, breaks: Iterable[AdBreak]) -> float:
    """Return the share of a segment that lies in ad breaks, which is 0 if its times are unknown."""
    if start_s is None or not duration_s:
        return 0.0
    covered_s, position_s, end_s = 0.0, start_s, start_s + duration_s
    for each in sorted(each for each in breaks if each.start_s < end_s and each.end_s > start_s):
        until_s = max(min(each.end_s, end_s), position_s)
        covered_s += until_s - min(max(each.start_s, position_s), until_s)
        position_s = until_s
    return covered_s / duration_s


def fill(template: str, **values: object) -> str:
    """Puts `values` into a DASH template. `$$` is kept until the segment's number is given."""

    def value(found: re.Match[str]) -> str:
        if not found[1] and "Number" in values:
            return "$"
        return str(values[found[1]]).zfill(int(found[2] or 0)) if found[1] in values else found[0]

    return _FIELD.sub(value, template)


def positive(text: str | None, name: str) -> float | None:
    """A number or a fraction such as 30000/1001. Packagers write 0 for "unknown"."""
    if text is None:
        return None
    found = re.fullmatch(r"\s*(\d{1,19}(?:\.\d*)?)(?:/(0*[1-9]\d{0,18}))?\s*", text)
    if not found:
        raise ManifestError(f"its {name} must be a number, not {text[:40]!r}")
    return float(found[1]) / int(found[2] or 1) or None


def whole(text: str, name: str) -> int:
    found = re.fullmatch(r"\s*(-?\d{1,19})(?:\.0*)?\s*", text)
    if not found:
        raise ManifestError(f"its {name} must be a whole number, not {text[:40]!r}")
    return int(found[1])
