"""Derives a session from an imported log. Nothing else enters, so it can be derived again."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from math import inf

from collector.derive.assembly import assemble_session
from collector.derive.metrics import Metrics, Unknown, all_unknown
from collector.derive.network import delay, downloads, page_load
from collector.derive.screen import playback
from collector.derive.screen.picture import fitted
from collector.derive.validity import SHORTEST_PLAYED_S
from collector.har_import.buffer import Playback, play
from collector.har_import.coding import with_hints
from collector.har_import.placing import Sorted, segment_requests, sort_requests, tracks
from collector.har_import.played import lacking, played
from scoring.label import SCORES, label, unlabelled
from scoring.p1203 import Model
from storage.imported import ImportedLog, MediaRequest
from storage.recording import Fault, Har, Plan, Recording
from storage.session import Session

_ONLY_MEASURED = ("presented_fps", "viewport_width_px", "viewport_height_px", "cpu_load_pct")
_SHOWN_SIZE = ("shown_width_px", "shown_height_px")
_MODEL_NOTE = (
    "A HAR has no player events: start-up, stalls and what was played are estimated by a buffer model."
)


def derive_imported(recording: Recording, model: Model) -> Session:
    log = recording.imported
    assert log is not None
    requests = sort_requests(segment_requests(log.requests, log.hints))
    outcome = _outcome(requests, log)
    result = outcome if isinstance(outcome, Playback) else None
    content = result and played(
        result, [s for s in result.shown if not s.picture.request.place.ad], log.hints
    )
    fault = outcome if isinstance(outcome, Fault) else None
    why = outcome.reason if not isinstance(outcome, Playback) else ""

    metrics = all_unknown(playback.METRICS, why) | (content.metrics if content else {})
    metrics |= _ad_metrics(requests, result, log) | _network_metrics(recording.har, requests.content)
    metrics |= all_unknown(
        (*_ONLY_MEASURED, *delay.METRICS),
        "a HAR does not hold it; `qoelab measure` would measure it",
    )
    metrics |= _shown_size(metrics, recording.plan)
    segments, stalls = content.segments if content else (), result.stalls if result else ()
    session = assemble_session(recording, fault, metrics, segments, stalls)
    if result and content and not content.lacking:
        session = label(session, model, has_sound=content.has_sound)
    else:
        session = unlabelled(
            session, (content and content.lacking) or why + _also_lacking(requests, log) * (not fault)
        )
    estimated = (
        *SCORES,
        *_SHOWN_SIZE,
        *(content.estimated if content else ()),
        *(["ad_s"] if session.ad_count else []),
    )
    notes = (_MODEL_NOTE, *content.notes, *_doubts(requests, result, log)) if result and content else ()
    return replace(
        session,
        estimated=tuple(name for name in estimated if getattr(session, name) is not None),
        mos_scope=(*notes, *session.mos_scope),
    )


def _shown_size(metrics: Metrics, plan: Plan) -> Metrics:
    """Returns the size that the picture has in full screen, since a HAR does not tell the player's."""
    width, height = metrics["video_width_px"], metrics["video_height_px"]
    if not (isinstance(width, int) and isinstance(height, int)):
        return all_unknown(_SHOWN_SIZE, "the picture's size is unknown")
    size = fitted((width, height), (plan.display_width, plan.display_height))
    return dict(zip(_SHOWN_SIZE, size, strict=True))


def _outcome(requests: Sorted, log: ImportedLog) -> Playback | Fault | Unknown:
    content = [request for request in requests.content if not request.place.ad]
    if log.manifest_error:
        return Fault("failed", log.manifest_error)
    if not content:
        return Fault("failed", "only an ad was downloaded: the video itself never started")
    if not any(request.complete for request in content):
        if all(request.place.matched_by == "nothing" or request.place.whole_file for request in content):
            return Unknown(_why_unplaced(content))
        return Fault("failed", "no segment of the video was downloaded completely")
    if not (placed := tracks(requests.content)):
        return Unknown(_why_unplaced(content))
    outages = [outage for outage in log.outages if outage.video in ("", content[0].place.video)]
    result = play(*placed, log.ended_s, log.hints.seconds, outages)
    if result is None:
        return Fault("failed", "only the video's sound was downloaded")
    cut_s = min(_break_s(requests, result), inf if log.left_s is None else log.left_s)
    if cut_s < result.end_s:
        result = play(*placed, cut_s, None, outages) or result
    if sum(s.duration_s for s in result.shown if not s.picture.request.place.ad) < SHORTEST_PLAYED_S:
        return Unknown(
            "the log ends before a second can have played; --seconds says for how long it was watched"
        )
    return result


def _why_unplaced(content: Sequence[MediaRequest]) -> str:
    places = [request.place for request in content]
    if all(place.whole_file or (place.matched_by == "nothing" and place.number is None) for place in places):
        return (
            "the log does not show when each second of the video arrived; for a stream of segments "
            "--manifest would tell, and for a single file `qoelab measure`"
        )
    if any(place.kind is None for place in places) and len({place.stream for place in places}) > 1:
        return "the log does not tell picture from sound; --manifest with the master playlist would"
    if all(place.duration_s or place.number is not None for place in places):
        return "the log does not give the segments' duration; --manifest, --segment-seconds or bodies would"
    return "the log does not give the segments' duration; --manifest with the MPD or all playlists would"


def _also_lacking(requests: Sorted, log: ImportedLog) -> str:
    """Names the rest of what a score needs, so that one more import is enough. Sizes give the bitrate."""
    places = [request.place for request in requests.content if request.place.kind == "video"]
    rest = lacking([replace(with_hints(place.picture, log.hints), kbps=1) for place in places])
    return f". Besides, {rest}" if rest else ""


def _break_s(requests: Sorted, result: Playback) -> float:
    """When an ad first interrupted the video. The log does not show for how long it held the video up."""
    return min((ad[0].started_s for ad in requests.ads if ad[0].started_s > result.start_s + 1), default=inf)


def _ad_metrics(requests: Sorted, result: Playback | None, log: ImportedLog) -> Metrics:
    """An ad of its own is taken to play until it ends, or until the video's next segment is there."""
    ordered = sorted(
        (r for r in requests.content if r.place.kind != "audio"), key=lambda r: r.place.start_s or 0
    )
    places = [s.picture.request.place for s in result.shown] if result else [r.place for r in ordered]
    breaks = sum(ad for ad, _ in groupby(place.ad for place in places))
    if not requests.ads and all(request.place.matched_by == "nothing" for request in requests.content):
        return all_unknown(("ad_count", "ad_s"), "no request could be identified; --manifest would tell")
    count = breaks + len(requests.ads)
    total_s = sum((s.duration_s for s in result.shown if s.picture.request.place.ad), 0.0) if result else 0.0
    for ad in requests.ads:
        resumed = (r.ended_s for r in requests.content if r.complete and r.started_s > ad[0].started_s)
        placed = tracks(ad)
        if not placed:
            return {"ad_count": count, "ad_s": Unknown("the ad's playlist (--manifest) or bodies would tell")}
        if shown := play(*placed, min(resumed, default=log.ended_s), None):
            total_s += sum(each.duration_s for each in shown.shown)
    unplayed = Unknown("the ads lie in a stream whose playback is unknown")
    return {"ad_count": count, "ad_s": unplayed if breaks and not result else total_s}


def _network_metrics(har: Har, content: Sequence[MediaRequest]) -> Metrics:
    """Of the main video alone. A request of unknown size would add time to the rates, and no bytes."""
    entries = [har["log"]["entries"][request.entry] for request in content if request.bytes]
    transfers = [
        replace(each, role="media") for each in downloads.read_transfers({"log": {"entries": entries}})
    ]
    metrics = downloads.download_metrics(transfers, inf, ()) | page_load.page_metrics(har)
    untimed = Unknown("the exporter wrote no such page timing; a browser's own export has it")
    unloaded = Unknown("the log does not begin with the page; start it before opening the page")
    for name in page_load.METRICS:
        if isinstance(metrics["html_load_ms"], Unknown):
            metrics[name] = unloaded
        elif name in ("dom_ready_ms", "page_load_ms", "document_rate_kbps") and isinstance(
            metrics[name], Unknown
        ):
            metrics[name] = untimed
    return metrics


def _doubts(requests: Sorted, result: Playback, log: ImportedLog) -> list[str]:
    given = {request.entry for request in log.requests if request.place.duration_s is None}
    left = log.left_s is not None and result.end_s >= log.left_s - 1e-6
    end = "left" if left else result.end_reason
    doubts = {
        "The segments' duration comes from --segment-seconds.": any(
            each.picture.request.entry in given for each in result.shown
        ),
        "The playlist failed, stood still or restarted.": any(
            outage.start_s <= stall.time_s + stall.duration_s
            and (outage.end_s >= stall.time_s or not outage.recovered)
            for outage in log.outages
            for stall in result.stalls
        ),
        f"Times that the player skipped segments which it never got: {result.skips}.": result.skips > 0,
        "The session is cut where the next visit begins.": end == "left",
        "The session is cut where the log ends; --seconds says for how long it was watched.": end == "log",
        "The session is cut where the downloads stop, which may be before the video's end.": end
        == "downloads",
        "The session is cut at a hole in the log: the viewer sought, or entries were lost.": end == "gap",
        "The session is cut at the first ad that interrupted it.": _break_s(requests, result)
        <= result.end_s + 1e-6,
        "Ads are not scored, and the video is taken to start as soon as it could.": bool(requests.ads),
        f"Requests of other videos, or in no manifest, are left out: {requests.others}.": requests.others > 0,
    }
    return [doubt for doubt, applies in doubts.items() if applies]
