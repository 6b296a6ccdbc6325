"""Vimeo's JSON manifest, master.json or playlist.json."""

from typing import Annotated
from urllib.parse import urljoin

from pydantic import Base64Bytes, BaseModel, Field, ValidationError

from collector.media.manifests.codecs import split_codecs
from collector.media.manifests.model import (
    Kind,
    ListedSegment,
    Manifest,
    ManifestError,
    Rendition,
    Resource,
    SegmentLimit,
)
from storage.files.validation import first_fault

_Amount = Annotated[float, Field(ge=0, le=1e12)]


class _Segment(BaseModel):
    start: _Amount
    end: _Amount
    url: str


class _Track(BaseModel):
    id: int | str
    base_url: str = ""
    codecs: str | None = None
    bitrate: _Amount | None = None
    duration: _Amount | None = None
    framerate: _Amount | None = None
    width: int | None = None
    height: int | None = None
    init_segment: Base64Bytes | None = None
    segments: list[_Segment]


class _Document(BaseModel):
    base_url: str
    video: list[_Track]
    audio: list[_Track] | None = None


def read_vimeo(text: str, url: str) -> Manifest:
    try:
        document = _Document.model_validate_json(text)
    except ValidationError as error:
        if error.errors()[0]["type"] == "json_invalid":
            raise ManifestError(f"the JSON is cut short or malformed: {first_fault(error)}") from error
        raise ManifestError(f"it is JSON, but not Vimeo's manifest: {first_fault(error)}") from error
    base, budget = urljoin(url, document.base_url), SegmentLimit()
    renditions = [_rendition(track, "video", base, budget) for track in document.video]
    renditions += [_rendition(track, "audio", base, budget) for track in document.audio or ()]
    duration_s = max((track.duration for track in document.video if track.duration), default=None)
    return Manifest("vimeo", url, tuple(renditions), False, duration_s)


def _rendition(track: _Track, kind: Kind, base: str, budget: SegmentLimit) -> Rendition:
    base = urljoin(base, track.base_url)
    budget.spend(len(track.segments), base)
    return Rendition(
        name=str(track.id),
        kind=kind,
        bandwidth_kbps=track.bitrate / 1000 if track.bitrate else None,
        width=track.width or None,
        height=track.height or None,
        fps=track.framerate or None,
        codecs=split_codecs(track.codecs),
        muxed=None if track.codecs is None else kind == "video" and "mp4a" in track.codecs,
        segments=tuple(
            ListedSegment(
                Resource(urljoin(base, each.url)), number, each.start, max(each.end - each.start, 0) or None
            )
            for number, each in enumerate(track.segments, 1)
        ),
        inline_header=track.init_segment or b"",
    )
