"""Reports what a HAR or a manifest holds, as `qoelab inspect --json` prints it. URLs are redacted."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, TypedDict

from collector.har_import.errors import errors_naming
from collector.har_import.har.log import HarEntry, HarLog
from collector.har_import.har.reader import read_log
from collector.har_import.timeline import segment_requests
from collector.har_import.visits import split_visits, video_visits, visit_notes
from collector.media.manifests.model import ListedSegment, Manifest, Rendition
from collector.media.manifests.reader import decode_text, is_manifest, read_manifest, read_manifest_text
from collector.media.manifests.urls import is_ad
from storage.imported import Hints, MatchedBy, MediaRequest
from storage.redaction.urls import redact_url

_SNIFF_BYTES = 16_000
_NO_DURATION_NOTE = (
    "A duration is unknown: --manifest or bodies would supply it, or for content --segment-seconds."
)
_NO_HEIGHT_NOTE = "A height is unknown: --manifest with the MPD or all playlists, or bodies, would supply it."


class InspectedDownload(TypedDict):
    """One request for a segment. What is unknown is None, and times count from the start of the log.

    Attributes:
        kind: "video" or "audio".
        duration_s: For how long it plays.
        duration_estimated: Whether `duration_s` was estimated from its byte range's share of the file.
        matched_by: How the segment was identified, such as by a manifest or by its site's URL.
        visit: The number of its visit, from 1, or None on a page that streams no video.
    """

    url: str
    role: Literal["ad", "content"]
    kind: str | None
    height: int | None
    duration_s: float | None
    duration_estimated: bool
    bytes: int | None
    complete: bool
    started_s: float
    ended_s: float
    matched_by: MatchedBy
    visit: int | None


class InspectedHar(TypedDict):
    """What a HAR holds. `entries` counts all that are in the file, and `visits` those to a video."""

    format: Literal["har"]
    exporter: str | None
    started_at: str | None
    entries: int
    visits: int
    downloads: list[InspectedDownload]
    notes: list[str]


class InspectedRange(TypedDict):
    """The bytes of its file that a segment takes."""

    offset: int
    length: int


class InspectedSegment(TypedDict):
    """One segment that a manifest lists."""

    url: str
    range: InspectedRange | None
    number: int
    duration_s: float | None
    role: Literal["ad", "content"]


class InspectedRendition(TypedDict):
    """One rendition that a manifest lists.

    Attributes:
        period: The index of its DASH period.
        template: The URL pattern of a live stream's endless run of segments.
    """

    name: str
    kind: str | None
    period: int | None
    width: int | None
    height: int | None
    fps: float | None
    codecs: list[str]
    bandwidth_kbps: float | None
    template: str | None
    segments: list[InspectedSegment]


class InspectedManifest(TypedDict):
    """What a manifest holds."""

    format: Literal["hls-master", "hls", "dash", "vimeo"]
    live: bool | None
    duration_s: float | None
    renditions: list[InspectedRendition]
    notes: list[str]


def inspect_file(file: Path, manifests: Mapping[Path, str], hints: Hints) -> InspectedHar | InspectedManifest:
    """Describes a HAR or a manifest, whichever the file is. `manifests` and `hints` apply to a HAR.

    Raises:
        HarError: The file cannot be read as either.
    """
    with errors_naming(file):
        with file.open("rb") as opened:
            beginning = decode_text(opened.read(_SNIFF_BYTES))
        if is_manifest(beginning):
            return _describe_manifest(read_manifest(read_manifest_text(file)))
        return _describe_har(read_log(file), manifests, hints)


def _describe_har(log: HarLog, manifests: Mapping[Path, str], hints: Hints) -> InspectedHar:
    visits = split_visits(log, manifests)
    visit_numbers = {visit.log.id: number for number, visit in enumerate(video_visits(visits), start=1)}
    downloads = []
    for visit in visits:
        for request in segment_requests(visit.matched.requests, hints):
            entry = visit.log.entries[request.entry]
            downloads.append(_describe_download(request, entry, log, visit_numbers.get(visit.log.id)))
    return InspectedHar(
        format="har",
        exporter=log.exporter,
        started_at=log.started_at.isoformat() if log.started_at else None,
        entries=log.entry_count,
        visits=len(visit_numbers),
        downloads=downloads,
        notes=visit_notes(visits, manifests) + _notes_on_gaps(log, downloads),
    )


def _notes_on_gaps(log: HarLog, downloads: Sequence[InspectedDownload]) -> list[str]:
    notes = []
    if any(download["duration_s"] is None for download in downloads):
        notes.append(_NO_DURATION_NOTE)
    if any(download["height"] is None and download["kind"] != "audio" for download in downloads):
        notes.append(_NO_HEIGHT_NOTE)
    if unusable_count := log.entry_count - len(log.entries):
        notes.append(f"Entries without a time or an HTTP address: {unusable_count}.")
    return notes


def _describe_download(
    request: MediaRequest, entry: HarEntry, whole_log: HarLog, visit_number: int | None
) -> InspectedDownload:
    place = request.place
    return InspectedDownload(
        url=redact_url(entry.url),
        role="ad" if place.ad else "content",
        kind=place.kind,
        height=place.picture.height,
        duration_s=_rounded(place.duration_s),
        duration_estimated=place.by_share,
        bytes=request.bytes,
        complete=request.complete,
        started_s=round(whole_log.start_s(entry), 6),
        ended_s=round(whole_log.end_s(entry), 6),
        matched_by=place.matched_by,
        visit=visit_number,
    )


def _describe_manifest(manifest: Manifest) -> InspectedManifest:
    return InspectedManifest(
        format=manifest.format,
        live=manifest.live,
        duration_s=_rounded(manifest.duration_s),
        renditions=[_describe_rendition(rendition) for rendition in manifest.renditions],
        notes=list(manifest.notes),
    )


def _describe_rendition(rendition: Rendition) -> InspectedRendition:
    return InspectedRendition(
        name=redact_url(rendition.name),
        kind=rendition.kind,
        period=rendition.position[0] if rendition.position else None,
        width=rendition.width,
        height=rendition.height,
        fps=_rounded(rendition.fps),
        codecs=list(rendition.codecs),
        bandwidth_kbps=rendition.bandwidth_kbps,
        template=redact_url(rendition.series.url) if rendition.series else None,
        segments=[_describe_segment(segment) for segment in rendition.segments],
    )


def _describe_segment(segment: ListedSegment) -> InspectedSegment:
    byte_range = segment.media.range
    return InspectedSegment(
        url=redact_url(segment.media.url),
        range=InspectedRange(offset=byte_range.offset, length=byte_range.length) if byte_range else None,
        number=segment.number,
        duration_s=_rounded(segment.duration_s),
        role="ad" if segment.ad or is_ad(segment.media.url) else "content",
    )


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 6)
