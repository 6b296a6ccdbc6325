"""Finds why the picture stayed poor: nothing better was on offer, or the player did not get it."""

from collections.abc import Sequence
from math import floor
from statistics import median

from scoring.causes.cause import Cause
from scoring.causes.evidence import Evidence, Request
from scoring.causes.network import main_host, outage_cause, silence_cause, slow_path_cause
from scoring.causes.rates import HEADROOM_TO_PLAY, HEADROOM_TO_STEP_UP, describe_rates, mean_media_kbps
from scoring.causes.traffic import Traffic, traffic_in
from scoring.causes.waits import failed_request_cause
from scoring.label import outside_p1203_scope
from storage.session import Segment, Session

_GOOD_MOS = 4.0
# The extended score lies lower. This is also the default threshold of a good session in summaries.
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
    if session.is_live and _is_sent_as_encoded(sources or requests):
        return _cause_at_encoders_pace(traffic, media_kbps)

    # An outage or a failed request makes a player cautious, however fast the rest arrives.
    if traffic.outage_s:
        return outage_cause(traffic)
    if cause := failed_request_cause(evidence, traffic.stretch):
        return cause
    if traffic.silent_s > traffic.flowing_s:
        return silence_cause(traffic)
    stated_kbps = [source.better_kbps for source in sources if source.better_kbps]
    cause = _cause_by_throughput(traffic, media_kbps, median(stated_kbps) if stated_kbps else None)
    if cause.kind == "player":
        # So does a single late reply, even that of a manifest.
        so_far = traffic_in((0, end_s), evidence, [each for each in evidence.requests if each.kind != "page"])
        if so_far.silent_s >= _NOTABLE_SILENCE_S:
            return silence_cause(so_far)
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


def _is_sent_as_encoded(requests: Sequence[Request]) -> bool:
    return sum(request.is_streamed for request in requests) > len(requests) / 2


def _cause_at_encoders_pace(traffic: Traffic, media_kbps: float) -> Cause:
    """Returns the cause for a low-latency stream, whose throughput says nothing of the link."""
    cause = slow_path_cause(traffic, f"live media of {media_kbps:,.0f} kbit/s arrived as it was encoded")
    if cause and cause.kind in ("throughput", "loss"):
        return cause
    if traffic.path is None:
        return Cause(
            "unknown", "the live media arrived as it was encoded, and no ping shows the link's state"
        )
    return Cause(
        "encoding", "the live media arrived as it was encoded, and the pings show no limit in the link"
    )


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
