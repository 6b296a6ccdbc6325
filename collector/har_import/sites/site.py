"""What a site's file declares."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from collector.media.manifests.model import Resource
from storage.imported import Place


@dataclass(frozen=True)
class Site:
    """`place` reads a media URL, and `playlist_video` names the video that a manifest's URL belongs to.

    `canonical` gives one spelling to a resource that manifest and player spell differently, and
    `embedded_manifest` finds a manifest inside another reply.
    """

    urls: re.Pattern[str]
    place: Callable[[str], Place | None]
    playlist_video: Callable[[str], str | None]
    canonical: Callable[[Resource], Resource] = lambda resource: resource
    embedded_manifest: Callable[[str], str | None] = lambda text: None
