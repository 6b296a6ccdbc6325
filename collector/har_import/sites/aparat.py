"""Reads Aparat's URLs. It serves HLS in MPEG-TS, as /aparat-video/<id>-<height>p.apt/s-<number>-v1-a1.ts."""

import re

from pydantic import AliasPath, BaseModel, Field, ValidationError

from collector.har_import.sites.rules import SiteRules
from storage.imported import ImportedTrack, Place

_RENDITION = r"/aparat-(?P<role>video|ads)/(?P<id>[\w-]+)-(?P<height>\d{2,4})p\.apt/"
_SEGMENT = re.compile(_RENDITION + r"s-(?P<number>\d{1,9})-v\d(?P<sound>-a\d)?\.ts")


class _VideoDetails(BaseModel):
    """The response of Aparat's API that describes a video."""

    manifest: str = Field(
        validation_alias=AliasPath("data", "attributes", "manifest"), pattern=r"^\s*#EXTM3U"
    )


def _read_place(url: str) -> Place | None:
    match = _SEGMENT.search(url)
    if not match:
        return None
    return Place(
        matched_by="site",
        kind="video",
        video=match["id"],
        stream=match["height"],
        ad=match["role"] == "ads",
        number=int(match["number"]) - 1,  # Aparat counts from 1
        muxed=bool(match["sound"]),
        picture=ImportedTrack(height=int(match["height"])),
    )


def _manifest_video(url: str) -> str | None:
    match = re.search(_RENDITION, url)
    return match["id"] if match else None


def _extract_manifest(text: str) -> str | None:
    """Returns the master playlist in a video's details. The player never requests it separately."""
    try:
        return _VideoDetails.model_validate_json(text).manifest
    except ValidationError:
        return None


RULES = SiteRules(
    url_pattern=re.compile(r"https?://([\w-]+\.)*aparat\.(com|ir|cloud)[:/]"),
    read_place=_read_place,
    manifest_video=_manifest_video,
    extract_manifest=_extract_manifest,
)
