"""Defines what each site's file declares."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from collector.media.manifests.model import Resource
from storage.imported import Place


@dataclass(frozen=True, kw_only=True)
class SiteRules:
    """How to read one site's URLs and responses. A function returns None for what it does not recognize.

    Attributes:
        url_pattern: Matches the start of every URL that the other rules apply to.
        read_place: Returns what a media URL says of its segment.
        manifest_video: Returns the name of the video that a manifest's URL belongs to, as in `Place.video`.
        canonicalize: Gives one spelling to a resource that the manifest and the player spell differently.
        extract_manifest: Finds a manifest inside the text of another response.
    """

    url_pattern: re.Pattern[str]
    read_place: Callable[[str], Place | None]
    manifest_video: Callable[[str], str | None]
    canonicalize: Callable[[Resource], Resource] = lambda resource: resource
    extract_manifest: Callable[[str], str | None] = lambda text: None
