"""What a HAR or a manifest holds, as plain data with no secrets in it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from collector.har_import.errors import reading
from collector.har_import.har.log import Log, read_log
from collector.har_import.placing import segment_requests
from collector.har_import.visits import split_visits, video_visits, visit_notes
from collector.media.manifests.addresses import is_ad
from collector.media.manifests.model import ListedSegment, Manifest, Rendition
from collector.media.manifests.reader import decode, is_manifest, manifest_text, read_manifest
from storage.imported import Hints, MediaRequest
from storage.redaction.urls import redact_url

Report = dict[str, Any]

_NO_DURATION = (
    "A duration is unknown: --manifest or bodies would supply it, or for content --segment-seconds."
)
_NO_HEIGHT = "A height is unknown: --manifest with the MPD or all playlists, or bodies, would supply it."


def inspect_file(file: Path, manifests: Mapping[Path, str], hints: Hints) -> Report:
    with reading(file):
        with file.open("rb") as opened:
            beginning = decode(opened.read(16_000))
        if is_manifest(beginning):
            return _manifest(read_manifest(manifest_text(file)))
        return _log(read_log(file), manifests, hints)


def _log(log: Log, manifests: Mapping[Path, str], hints: Hints) -> Report:
    parts = split_visits(log, manifests)
    numbers = {visit.log.id: number for number, visit in enumerate(video_visits(parts), 1)}
    downloads = [
        _download(request, part.log, log) | {"visit": numbers.get(part.log.id)}
        for part in parts
        for request in segment_requests(part.matched.requests, hints)
    ]
    notes = visit_notes(parts, manifests)
    if any(each["duration_s"] is None for each in downloads):
        notes.append(_NO_DURATION)
    if any(each["height"] is None and each["kind"] != "audio" for each in downloads):
        notes.append(_NO_HEIGHT)
    if left_out := log.entries - len(log.fetches):
        notes.append(f"Entries without a time or an HTTP address: {left_out}.")
    return {
        "format": "har",
        "exporter": log.exporter,
        "started_at": log.started_at and log.started_at.isoformat(),
        "entries": log.entries,
        "visits": len(numbers),
        "downloads": downloads,
        "notes": notes,
    }


def _download(request: MediaRequest, visit: Log, log: Log) -> Report:
    place, fetch = request.place, visit.fetches[request.entry]
    started_s = log.time_s(fetch.started_at)
    return {
        "url": redact_url(fetch.url),
        "role": "ad" if place.ad else "content",
        "kind": place.kind,
        "height": place.picture.height,
        "duration_s": _rounded(place.duration_s),
        "duration_estimated": place.by_share,
        "bytes": request.bytes,
        "complete": request.complete,
        "started_s": _rounded(started_s),
        "ended_s": _rounded(started_s + fetch.duration_s),
        "matched_by": place.matched_by,
    }


def _manifest(manifest: Manifest) -> Report:
    return {
        "format": manifest.format,
        "live": manifest.live,
        "duration_s": _rounded(manifest.duration_s),
        "renditions": [_rendition(rendition) for rendition in manifest.renditions],
        "notes": list(manifest.notes),
    }


def _rendition(rendition: Rendition) -> Report:
    return {
        "name": redact_url(rendition.name),
        "kind": rendition.kind,
        "period": rendition.position and rendition.position[0],
        "width": rendition.width,
        "height": rendition.height,
        "fps": _rounded(rendition.fps),
        "codecs": list(rendition.codecs),
        "bandwidth_kbps": rendition.bandwidth_kbps,
        "template": rendition.series and redact_url(rendition.series.url),
        "segments": [_segment(segment) for segment in rendition.segments],
    }


def _segment(segment: ListedSegment) -> Report:
    return {
        "url": redact_url(segment.media.url),
        "range": segment.media.range and segment.media.range._asdict(),
        "number": segment.number,
        "duration_s": _rounded(segment.duration_s),
        "role": "ad" if segment.ad or is_ad(segment.media.url) else "content",
    }


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 6)
