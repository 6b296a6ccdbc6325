"""Aparat: HLS in MPEG-TS, as /aparat-video/<id>-<label>p.apt/s-<number>-v1-a1.ts."""

import re

from pydantic import AliasPath, BaseModel, Field, ValidationError

from collector.har_import.sites.site import Site
from storage.imported import ImportedTrack, Place

_RENDITION = r"/aparat-(?P<role>video|ads)/(?P<id>[\w-]+)-(?P<label>\d{2,4})p\.apt/"
_SEGMENT = re.compile(_RENDITION + r"s-(?P<number>\d{1,9})-v\d(?P<sound>-a\d)?\.ts")


class _Details(BaseModel):
    manifest: str = Field(
        validation_alias=AliasPath("data", "attributes", "manifest"), pattern=r"^\s*#EXTM3U"
    )


def _place(url: str) -> Place | None:
    if not (found := _SEGMENT.search(url)):
        return None
    return Place(
        matched_by="site",
        kind="video",
        video=found["id"],
        stream=found["label"],
        ad=found["role"] == "ads",
        number=int(found["number"]) - 1,
        muxed=bool(found["sound"]),
        picture=ImportedTrack(height=int(found["label"])),
    )


def _playlist_video(url: str) -> str | None:
    found = re.search(_RENDITION, url)
    return found["id"] if found else None


def _embedded_manifest(text: str) -> str | None:
    """The player takes the content's master playlist from the video's details, and never requests it."""
    try:
        return _Details.model_validate_json(text).manifest
    except ValidationError:
        return None


SITE = Site(
    re.compile(r"https?://([\w-]+\.)*aparat\.(com|ir|cloud)[:/]"),
    _place,
    _playlist_video,
    embedded_manifest=_embedded_manifest,
)
