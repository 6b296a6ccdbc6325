"""Reads Vimeo's JSON manifest, which is named master.json or playlist.json."""

from typing import Annotated
from urllib.parse import urljoin

from pydantic import Base64Bytes, BaseModel, Field, ValidationError

from collector.media.manifests.model import (
    ListedSegment,
    Manifest,
    ManifestError,
    Rendition,
    RenditionKind,
    Resource,
    SegmentLimit,
)
from collector.media.manifests.values import split_codecs
from storage.files.validation import describe_first_error

_Amount = Annotated[float, Field(ge=0, le=1e12)]


class _VimeoSegment(BaseModel):
    """Describes one segment. Its times are in seconds."""

    start: _Amount
    end: _Amount
    url: str


class _VimeoTrack(BaseModel):
    """Describes one rendition. `bitrate` is in bit/s, and `base_url` is relative to the manifest's."""

    id: int | str
    base_url: str = ""
    codecs: str | None = None
    bitrate: _Amount | None = None
    duration: _Amount | None = None
    framerate: _Amount | None = None
    width: int | None = None
    height: int | None = None
    init_segment: Base64Bytes | None = None
    segments: list[_VimeoSegment]


class _VimeoManifest(BaseModel):
    """Holds the fields that we use of the whole document."""

    base_url: str
    video: list[_VimeoTrack]
    audio: list[_VimeoTrack] | None = None


def read_vimeo(text: str, url: str) -> Manifest:
    """Reads Vimeo's manifest, and resolves the URLs in it against `url`.

    Raises:
        ManifestError: It is malformed, is some other JSON, or exceeds a limit.
    """
    try:
        document = _VimeoManifest.model_validate_json(text)
    except ValidationError as error:
        if error.errors()[0]["type"] == "json_invalid":
            raise ManifestError(
                f"the JSON is cut short or malformed: {describe_first_error(error)}"
            ) from error
        raise ManifestError(f"it is JSON, but not Vimeo's manifest: {describe_first_error(error)}") from error
    base_url, limit = urljoin(url, document.base_url), SegmentLimit()
    renditions = [_rendition(track, "video", base_url, limit) for track in document.video]
    renditions += [_rendition(track, "audio", base_url, limit) for track in document.audio or ()]
    duration_s = max((track.duration for track in document.video if track.duration), default=None)
    return Manifest("vimeo", url, tuple(renditions), live=False, duration_s=duration_s)


def _rendition(track: _VimeoTrack, kind: RenditionKind, base_url: str, limit: SegmentLimit) -> Rendition:
    base_url = urljoin(base_url, track.base_url)
    limit.count(len(track.segments), base_url)
    segments = []
    for number, segment in enumerate(track.segments, start=1):
        duration_s = segment.end - segment.start if segment.end > segment.start else None
        segments.append(
            ListedSegment(Resource(urljoin(base_url, segment.url)), number, segment.start, duration_s)
        )
    muxed = None
    if track.codecs is not None:
        muxed = kind == "video" and "mp4a" in track.codecs
    return Rendition(
        name=str(track.id),
        kind=kind,
        bandwidth_kbps=track.bitrate / 1000 if track.bitrate else None,
        width=track.width or None,
        height=track.height or None,
        fps=track.framerate or None,
        codecs=split_codecs(track.codecs),
        muxed=muxed,
        segments=tuple(segments),
        inline_header=track.init_segment or b"",
    )
