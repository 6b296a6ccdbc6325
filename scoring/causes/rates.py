"""Compares the throughput with what the media needed, in words that agree with the numbers."""

from collections.abc import Sequence
from statistics import fmean

from scoring.causes.traffic import Traffic
from storage.session import Segment, Session

# Without a manifest's word, the next better rendition is taken to have twice the bitrate. Players leave up to
# half of the link unused. So stepping up takes this multiple of the bitrate that is playing.
HEADROOM_TO_STEP_UP = 4.0
# The multiple of a rendition's stated bitrate from which any player would choose it.
HEADROOM_TO_PLAY = 2.0
# The segments this near to a stall are the last that played before it and the one that it waited for.
_NEAR_STALL_S = 0.5


def mean_media_kbps(segments: Sequence[Segment]) -> float | None:
    """Returns the mean bitrate of picture and sound together, over the segments that have one."""
    known = [segment for segment in segments if segment.bitrate_kbps is not None and segment.duration_s]
    if not known:
        return None
    return fmean(map(_kbps, known), weights=[segment.duration_s for segment in known])


def media_kbps_at(session: Session, position_s: float) -> float | None:
    """Returns the higher of the bitrates just before and just after a position in played time."""
    near = [
        segment
        for segment in session.segments
        if segment.start_s - _NEAR_STALL_S
        <= position_s
        <= segment.start_s + segment.duration_s + _NEAR_STALL_S
    ]
    return max(map(_kbps, near), default=0) or None


def describe_rates(kbps: float, media_kbps: float | None, host: str | None) -> str:
    """Says how fast media arrived, and why more than its bitrate can still be too little."""
    arrived = f"{kbps:,.0f} kbit/s arrived from {host}"
    if media_kbps is None:
        return arrived
    rates = f"{arrived} for {media_kbps:,.0f} kbit/s of picture and sound"
    if round(kbps) < round(media_kbps):
        return f"only {rates}"
    if kbps < HEADROOM_TO_STEP_UP * media_kbps:
        return f"{rates}, and a player needs headroom above the bitrate"
    return rates


def is_sent_as_encoded(session: Session, traffic: Traffic, media_kbps: float) -> bool:
    """Returns whether live media came at the encoder's pace, which says nothing of the link."""
    segments = [request for request in traffic.requests if request.kind == "segment"]
    is_streamed = sum(request.is_streamed for request in segments) > len(segments) / 2
    return bool(session.is_live) and is_streamed and traffic.kbps < HEADROOM_TO_STEP_UP * media_kbps


def _kbps(segment: Segment) -> float:
    return (segment.bitrate_kbps or 0) + (segment.audio_bitrate_kbps or 0)
