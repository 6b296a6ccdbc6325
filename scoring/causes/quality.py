"""Finds why the picture stayed poor: nothing better was on offer, or the player did not get it."""

from collections.abc import Sequence
from math import floor
from statistics import median

from scoring.causes.cause import Cause
from scoring.causes.errors import failed_requests, failure_cause
from scoring.causes.evidence import Evidence, Request
from scoring.causes.network import main_host, outage_cause, silence_cause, slow_path_cause
from scoring.causes.rates import (
    HEADROOM_TO_PLAY,
    HEADROOM_TO_STEP_UP,
    describe_rates,
    is_sent_as_encoded,
    mean_media_kbps,
)
from scoring.causes.traffic import Traffic, traffic_in
from scoring.label import outside_p1203_scope
from scoring.wall_time import wall_time_s
from storage.session import Segment, Session

_GOOD_MOS = 4.0
# The extended score lies lower.
_GOOD_EXTENDED_MOS = 3.5
# A poor picture is lasting from this time, or this share of the played time.
_LASTING_S = 10.0
_LASTING_SHARE = 1 / 3
_NOTABLE_SILENCE_S = 1.5

# A played segment, and the request that brought it.
_Sourced = tuple[Segment, Request | None]


def cause_of_quality(session: Session, evidence: Evidence) -> Cause:
    """Returns why the picture was not better, from the downloads up to the last of its poor segments."""
    if session.delivery == "progressive":
        return Cause("encoding", "the video is a single file, so nothing better was on offer")
    poor_segments = set(poorest_segments(session))
    played = zip(session.segments, evidence.sources, strict=True)
    poor = [(segment, source) for segment, source in played if segment in poor_segments]
    improvable = [(segment, source) for segment, source in poor if not source or source.better_kbps != 0]
    if _seconds(improvable) < _seconds(poor) / 2:
        return Cause("encoding", "the manifest offers no better rendition")

    sources = [source for _, source in improvable if source]
    requests = [request for request in evidence.requests if request.kind == "segment"]
    if not requests:
        return Cause("unknown", "no download is on record")
    end_s = max(request.end_s for request in sources or requests)
    traffic = traffic_in((min(request.start_s for request in requests), end_s), evidence, requests)
    media_kbps = mean_media_kbps([segment for segment, _ in improvable])
    if media_kbps is None or not traffic.flowing_s:
        return Cause("unknown", "the bitrate or the throughput is not known")
    better_kbps = _better_kbps(session, improvable)
    if is_sent_as_encoded(session, traffic, media_kbps):
        return _cause_at_encoders_pace(traffic, better_kbps)

    # An outage makes a player cautious, however fast the rest arrives. It explains only what came after it.
    fetched_s = [
        source.end_s if source else wall_time_s(session, segment.start_s) for segment, source in improvable
    ]
    if traffic.outages and traffic.outages[0][0] < median(fetched_s):
        return outage_cause(traffic)
    kbps_with_silences = traffic.kbps * traffic.flowing_s / (traffic.flowing_s + traffic.silent_s)
    if traffic.silent_s > traffic.flowing_s and kbps_with_silences < HEADROOM_TO_STEP_UP * media_kbps:
        return silence_cause(traffic)
    cause = _cause_by_throughput(traffic, media_kbps, better_kbps)
    if cause.kind == "player":
        return _cause_of_caution(evidence, end_s) or cause
    return cause


def has_poor_score(session: Session) -> bool:
    """Returns whether either score is poor. For video beyond P.1203, a good extended score overrules it."""
    if session.mos is None:
        return False
    extended = session.extended_mos
    if extended is not None and extended >= _GOOD_MOS and outside_p1203_scope(session):
        return False
    return _is_poor(session.mos, extended)


def has_lasting_poor_picture(session: Session) -> bool:
    """Returns whether the picture was poor for more than its first seconds."""
    poor_s = len(_poor_seconds(session))
    return poor_s > 0 and poor_s >= min(_LASTING_S, _LASTING_SHARE * len(session.seconds))


def poorest_segments(session: Session) -> list[Segment]:
    """Returns the segments whose picture was poor, or all if that was not lasting."""
    if not has_lasting_poor_picture(session):
        return list(session.segments)
    poor_seconds = _poor_seconds(session)
    poor = [
        segment
        for segment in session.segments
        if floor(segment.start_s + segment.duration_s / 2) in poor_seconds
    ]
    return poor or list(session.segments)


def _poor_seconds(session: Session) -> set[int]:
    return {second.second for second in session.seconds if _is_poor(second.quality, second.extended_quality)}


def _is_poor(mos: float, extended_mos: float | None) -> bool:
    return mos < _GOOD_MOS or (extended_mos is not None and extended_mos < _GOOD_EXTENDED_MOS)


def _seconds(played: Sequence[_Sourced]) -> float:
    return sum(segment.duration_s for segment, _ in played)


def _better_kbps(session: Session, poor: Sequence[_Sourced]) -> float | None:
    """Returns the bitrate of the next better rendition, by the manifest or else by one that played."""
    if stated_kbps := [source.better_kbps for _, source in poor if source and source.better_kbps]:
        return median(stated_kbps)
    usual_height = median(segment.height for segment, _ in poor)
    next_height = min((each.height for each in session.segments if each.height > usual_height), default=None)
    return mean_media_kbps([segment for segment in session.segments if segment.height == next_height])


def _cause_of_caution(evidence: Evidence, until_s: float) -> Cause | None:
    """Returns the outage, failed request or late reply that can have kept a player from stepping up."""
    so_far = traffic_in((0, until_s), evidence, evidence.video_requests)
    if so_far.outage_s:
        return outage_cause(so_far)
    if failed := failed_requests(evidence, so_far.stretch):
        return failure_cause(failed)
    if so_far.silent_s >= _NOTABLE_SILENCE_S:
        return silence_cause(so_far)
    return None


def _cause_at_encoders_pace(traffic: Traffic, better_kbps: float | None) -> Cause:
    """Returns the cause for a low-latency stream, whose throughput says nothing of the link."""
    paced = "the live media arrived as it was encoded"
    cause = slow_path_cause(traffic, paced)
    if cause and cause.kind in ("throughput", "loss"):
        return cause
    if traffic.path is None:
        return Cause("unknown", f"{paced}, and no ping shows the link's state")
    if better_kbps:
        return Cause(
            "player",
            f"the player did not step up to {better_kbps:,.0f} kbit/s, though the pings show no limit",
        )
    return Cause("encoding", f"{paced}, and the pings show no limit in the link")


def _cause_by_throughput(traffic: Traffic, media_kbps: float, better_kbps: float | None) -> Cause:
    """Compares the throughput with what the next better rendition needs. That may not be known."""
    host, kbps = main_host(traffic), traffic.kbps
    arrived = f"{kbps:,.0f} kbit/s arrived from {host}"
    if better_kbps is None:
        rates = describe_rates(kbps, media_kbps, host)
        if kbps >= HEADROOM_TO_STEP_UP * media_kbps:
            return Cause("encoding", f"{rates}, so the network had room")
        return slow_path_cause(traffic, rates) or Cause("throughput", rates, host)

    better = f"the next better rendition has {better_kbps:,.0f} kbit/s"
    if round(kbps) < round(better_kbps):
        rates = f"only {arrived}, and {better}"
    else:
        rates = f"{arrived}, but {better} and a player needs headroom above that"
    # On an impaired path a player's first estimates are far below the mean, so it gets more allowance there.
    if kbps < HEADROOM_TO_STEP_UP * better_kbps and (cause := slow_path_cause(traffic, rates)):
        return cause
    if kbps < HEADROOM_TO_PLAY * better_kbps:
        return Cause("throughput", rates, host)
    return Cause("player", f"the player did not step up, though {arrived} and {better}")
