"""Finds why a player had no request open when it needed media."""

from dataclasses import replace

from scoring.causes.cause import Cause
from scoring.causes.evidence import Evidence
from scoring.causes.network import outage_cause, silence_cause, slow_path_cause
from scoring.causes.pings import MIN_OUTAGE_S
from scoring.causes.traffic import Traffic, traffic_in
from scoring.intervals import length_s, merged, overlap_s, without
from storage.session import Session

# A live manifest that is loaded this often, and over this long, with no request for media offers nothing new.
_MIN_IDLE_RELOADS = 2
_MIN_STALE_S = 2.0
# Less than this may be no more than the streams' headers, or an error page.
_MIN_MEDIA_BYTES = 20_000


def cause_of_idling(session: Session, traffic: Traffic, idling: str) -> Cause:
    """Returns why no request was open. It is the player's doing only if nothing else explains it.

    `idling` says what was seen, as in "the player let 3.0 s pass without asking for media".
    """
    evidence = traffic.evidence
    if not evidence.is_complete:
        return Cause(
            "unknown", "no download of media is on record for that time, and the record is incomplete"
        )
    if cause := cause_of_giving_up(traffic) or stale_manifest_cause(session, traffic):
        return cause
    if (
        sum(overlap_s(interval, traffic.stretch) for interval in evidence.starved)
        > length_s(traffic.idle) / 2
    ):
        return Cause("probe", f"{idling}, because the probe was too short of CPU to run it")
    # The player may have needed subtitles or a token, but a beacon fails without harm.
    if failed := [request for request in evidence.side_failures if request.overlap_s(traffic.stretch)]:
        media_hosts = {request.host for request in evidence.video_requests}
        request = max(failed, key=lambda each: each.host in media_hosts)
        text = f"{idling}, after another request to {request.host} {request.error}"
        return Cause("service" if request.host in media_hosts else "unknown", text, request.host)
    return Cause("player", idling)


def cause_of_giving_up(traffic: Traffic) -> Cause | None:
    """Returns why a reply was too slow, if the player broke it off and then asked for no more media."""
    segments = [request for request in traffic.requests if request.kind == "segment"]
    last = max(segments, key=lambda request: request.end_s, default=None)
    if last is None or not last.is_given_up or last.duration_s < MIN_OUTAGE_S:
        return None
    until_then = traffic_in((last.start_s, last.end_s), traffic.evidence, segments)
    cause: Cause | None
    if until_then.outage_s:
        cause = outage_cause(until_then)
    elif until_then.silent_s > until_then.flowing_s:
        cause = silence_cause(until_then)
    else:
        cause = slow_path_cause(until_then, f"{last.description} took {last.duration_s:.1f} s")
    return cause and replace(cause, evidence=f"{cause.evidence}; the player then gave up")


def stale_manifest_cause(session: Session, traffic: Traffic) -> Cause | None:
    """Blames the service if the player kept reloading a live manifest, and found no segment to ask for."""
    if not session.is_live or not traffic.idle:
        return None
    segments = [(request.start_s, request.end_s) for request in traffic.requests if request.kind == "segment"]
    gap = max(without([traffic.stretch], merged(segments)), key=lambda each: each[1] - each[0])
    reloads = [
        request
        for request in traffic.evidence.requests
        if request.kind == "manifest" and request.overlap_s(gap)
    ]
    reloads = [request for request in reloads if request.name == reloads[-1].name]
    if len(reloads) < _MIN_IDLE_RELOADS or gap[1] - gap[0] < _MIN_STALE_S:
        return None
    reloaded = f"{reloads[-1].description} was loaded {len(reloads)} times in {gap[1] - gap[0]:.1f} s"
    return Cause("service", f"the live {reloaded}, and gave the player no new segment", reloads[-1].host)


def unused_media_cause(evidence: Evidence) -> Cause | None:
    """Blames a player that got media and never passed it on, unless there are signs that it could not.

    A player that cannot read or decrypt a segment reports an error, or asks for the segment again.
    """
    segments = [request for request in evidence.requests if request.kind == "segment"]
    size = sum(request.size for request in segments)
    has_keys = any(request.kind in ("key", "licence") for request in evidence.requests)
    has_retried = len({request.name for request in segments}) < len(segments)
    if not evidence.was_left_empty or size < _MIN_MEDIA_BYTES or has_keys or has_retried or evidence.errors:
        return None
    return Cause(
        "player", f"{size / 1000:,.0f} kB of media arrived, but the player never passed it to the browser"
    )
