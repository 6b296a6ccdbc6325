"""Finds the next step up from a rendition in its manifest's bitrate ladder."""

from collections.abc import Sequence

from collector.media.manifests.model import Rendition
from collector.media.manifests.values import codec_name

# A rendition of the same size counts as better from this multiple of the bitrate. One that is only a little
# above is likely to be the same picture with another sound track.
_MIN_STEP = 1.25


def next_better_kbps(rendition: Rendition, renditions: Sequence[Rendition]) -> float | None:
    """Returns the stated bitrate of the next better picture that a player could switch to.

    That is 0 for the best one, and None for a rendition that is no picture or states no bitrate.
    """
    if rendition.kind not in ("video", None) or not rendition.bandwidth_kbps:
        return None
    better_kbps = [
        other.bandwidth_kbps
        for other in renditions
        if other.bandwidth_kbps and _can_switch(rendition, other) and _is_better(other, rendition)
    ]
    return min(better_kbps, default=0.0)


def _can_switch(rendition: Rendition, other: Rendition) -> bool:
    """Returns whether two renditions are pictures of one period and codec. Players keep to one codec."""
    periods = {each.position[0] if each.position else None for each in (rendition, other)}
    codecs = {codec_name(each.codecs, "video") for each in (rendition, other)}
    return other.kind in ("video", None) and len(periods) == len(codecs) == 1


def _is_better(other: Rendition, rendition: Rendition) -> bool:
    ratio = (other.bandwidth_kbps or 0) / (rendition.bandwidth_kbps or 1)
    is_larger = (other.height or 0) > (rendition.height or 0)
    return ratio >= _MIN_STEP or (is_larger and ratio > 1)
