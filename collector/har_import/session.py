"""Derives a session from an imported recording.

The recording (the stored requests of one visit to a video) is the only input, so the session can be
derived again later.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from collector.derive.assembly import assemble_session
from collector.derive.explanation import explain
from collector.derive.metrics import Metrics, Unknown, all_unknown
from collector.derive.network import delay
from collector.derive.network.sources import cache_metrics, with_source
from collector.derive.screen import pixels
from collector.derive.screen.picture import fit_into
from collector.derive.screen.playback import METRICS
from collector.derive.validity import MIN_PLAYED_S
from collector.har_import.buffer_model import ModelledEnd, ModelledPlayback, play
from collector.har_import.encoding import with_hints
from collector.har_import.observations import main_video_requests, observations_of
from collector.har_import.playback_metrics import PlaybackSummary, describe_missing, summarize_playback
from collector.har_import.request_metrics import ad_metrics, network_metrics
from collector.har_import.timeline import RequestGroups, group_requests, lay_out, segment_requests
from scoring.label import SCORE_FIELDS, label, unlabelled
from scoring.p1203 import Model
from storage.imported import Hints, ImportedLog, MediaRequest
from storage.recording import Fault, Plan, Recording
from storage.session import Session

_NOT_IN_A_HAR = (
    "presented_fps", "viewport_width_px", "viewport_height_px", "cpu_load_pct", "video_qp", "live_latency_s",
    *delay.METRICS, *pixels.METRICS,
)  # fmt: skip
_SHOWN_SIZE = ("shown_width_px", "shown_height_px")
# An ad that is requested this soon after the first frame came before the video, and does not interrupt it.
_PREROLL_S = 1
_EPSILON_S = 1e-6

_MODEL_NOTE = (
    "A HAR has no player events: start-up, stalls and what was played are estimated by a buffer model."
)
_END_NOTES: dict[ModelledEnd, str] = {
    "log ended": "The session is cut where the log ends; --seconds says for how long it was watched.",
    "downloads stopped": "The session is cut where the downloads stop, which may be before the video's end.",
    "hole in the log": "The session is cut at a hole in the log: the viewer sought, or entries were lost.",
}


def derive_imported(recording: Recording, model: Model) -> Session:
    """Returns the session of a recording that was imported from a HAR, scored by `model` if it can be."""
    log = recording.imported
    assert log is not None
    groups = group_requests(segment_requests(log.requests, log.hints))
    outcome = _model_playback(groups, log)
    requests = main_video_requests(recording.har, log, groups)
    source_entries: tuple[int, ...] = ()
    if isinstance(outcome, ModelledPlayback):
        summary = summarize_playback(outcome, log.hints)
        source_entries = summary.source_entries
        segments = tuple(map(with_source, summary.segments, (requests[entry] for entry in source_entries)))
        session = _session_with_playback(
            recording, log, groups, outcome, replace(summary, segments=segments), model
        )
    else:
        session = _session_without_playback(recording, log, groups, outcome)
    session = explain(session, observations_of(session, log, requests, source_entries), model)
    if session.status == "ok" and session.cause:  # It rests on the modelled playback.
        return replace(session, estimated=(*session.estimated, "cause"))
    return session


def _model_playback(groups: RequestGroups, log: ImportedLog) -> ModelledPlayback | Fault | Unknown:
    """Returns the main video's playback, or how it failed, or why the log does not tell."""
    content = [request for request in groups.main if not request.place.ad]
    if log.manifest_error:
        return Fault("failed", log.manifest_error)
    if not content:
        return Fault("failed", "only an ad was downloaded: the video itself never started")
    if not any(request.complete for request in content):
        # A player may play a single file whose download never completes.
        if all(request.place.matched_by == "nothing" or request.place.whole_file for request in content):
            return Unknown(_why_no_timeline(content))
        return Fault("failed", "no segment of the video was downloaded completely")
    tracks = lay_out(groups.main)
    if tracks is None:
        return Unknown(_why_no_timeline(content))
    # An outage without a video's name may be that of any.
    outages = [outage for outage in log.outages if outage.video in ("", content[0].place.video)]
    playback = play(tracks, log.ended_s, log.hints.seconds, outages)
    if playback is None:
        return Fault("failed", "only the video's sound was downloaded")

    # The log does not show how long a mid-roll ad paused the video, so the session ends at the first one.
    cut_s = _first_midroll_s(groups, playback)
    if log.left_s is not None:
        cut_s = min(cut_s, log.left_s)
    if cut_s < playback.end_s:
        playback = play(tracks, cut_s, outages=outages) or playback
    if sum(stretch.duration_s for stretch in playback.content_stretches) < MIN_PLAYED_S:
        return Unknown(
            "the log ends before a second can have played; --seconds says for how long it was watched"
        )
    return playback


def _session_with_playback(
    recording: Recording,
    log: ImportedLog,
    groups: RequestGroups,
    playback: ModelledPlayback,
    summary: PlaybackSummary,
    model: Model,
) -> Session:
    # Every one of METRICS is overwritten. They come first to give the keys their usual order.
    metrics = all_unknown(METRICS, "") | summary.metrics | ad_metrics(groups, playback, log.ended_s)
    metrics = _add_other_metrics(metrics, recording, groups) | cache_metrics(summary.segments)
    session = assemble_session(recording, None, metrics, summary.segments, playback.stalls)
    if summary.why_unscorable:
        session = unlabelled(session, summary.why_unscorable)
    else:
        session = label(session, model, has_sound=summary.has_sound)
    scope = (_MODEL_NOTE, *summary.notes, *_scope_notes(groups, playback, log), *session.mos_scope)
    return replace(session, estimated=_estimated_names(session, summary.estimated), mos_scope=scope)


def _session_without_playback(
    recording: Recording, log: ImportedLog, groups: RequestGroups, cause: Fault | Unknown
) -> Session:
    metrics = all_unknown(METRICS, cause.reason) | ad_metrics(groups, None, log.ended_s)
    metrics = _add_other_metrics(metrics, recording, groups) | cache_metrics(())
    fault = cause if isinstance(cause, Fault) else None
    why_no_score = cause.reason
    # List the other missing inputs too, so that the user can supply them all in one more import.
    if not fault and (missing := _missing_picture_facts(groups, log.hints)):
        why_no_score += f". Besides, {missing}"
    session = unlabelled(assemble_session(recording, fault, metrics, (), ()), why_no_score)
    return replace(session, estimated=_estimated_names(session, ()))


def _add_other_metrics(metrics: Metrics, recording: Recording, groups: RequestGroups) -> Metrics:
    return (
        metrics
        | network_metrics(recording.har, groups.main)
        | all_unknown(_NOT_IN_A_HAR, "a HAR does not hold it; `qoelab measure` would measure it")
        | _shown_size(metrics, recording.plan)
        | _liveness(groups)
    )


def _liveness(groups: RequestGroups) -> Metrics:
    listed = [request.place for request in groups.main if request.place.matched_by == "manifest"]
    if not listed:
        return {"is_live": Unknown("no manifest lists the media; --manifest would tell")}
    return {"is_live": any(place.live for place in listed)}


def _shown_size(metrics: Metrics, plan: Plan) -> Metrics:
    """Returns the size that the picture has in full screen, since a HAR does not tell the player's."""
    width, height = metrics["video_width_px"], metrics["video_height_px"]
    if not (isinstance(width, int) and isinstance(height, int)):
        return all_unknown(_SHOWN_SIZE, "the picture's size is unknown")
    shown_width, shown_height = fit_into((width, height), (plan.display_width, plan.display_height))
    return {"shown_width_px": shown_width, "shown_height_px": shown_height}


def _estimated_names(session: Session, playback_estimates: Sequence[str]) -> tuple[str, ...]:
    """Returns the names of the session's metrics that have a value, and whose value is an estimate."""
    names = [*SCORE_FIELDS, *_SHOWN_SIZE, *playback_estimates]
    if session.ad_count:
        names.append("ad_s")
    return tuple(name for name in names if getattr(session, name) is not None)


def _why_no_timeline(content: Sequence[MediaRequest]) -> str:
    """Says why the downloads cannot be placed in media time, and what would help."""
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


def _missing_picture_facts(groups: RequestGroups, hints: Hints) -> str | None:
    places = [request.place for request in groups.main if request.place.kind == "video"]
    # `kbps=1` keeps the bitrate from being reported as missing: it follows from the sizes and the durations.
    return describe_missing([replace(with_hints(place.picture, hints), kbps=1) for place in places])


def _first_midroll_s(groups: RequestGroups, playback: ModelledPlayback) -> float:
    """Returns when a separate ad first interrupted the video, or infinity if none did."""
    ad_starts_s = [ad[0].started_s for ad in groups.ads]
    return min((start_s for start_s in ad_starts_s if start_s > playback.start_s + _PREROLL_S), default=inf)


def _scope_notes(groups: RequestGroups, playback: ModelledPlayback, log: ImportedLog) -> list[str]:
    """Returns a sentence on each thing that limits what this session's score says."""
    notes = []
    without_duration = {request.entry for request in log.requests if request.place.duration_s is None}
    if any(stretch.picture.request.entry in without_duration for stretch in playback.stretches):
        notes.append("The segments' duration comes from --segment-seconds.")
    if _stalled_in_an_outage(playback, log):
        notes.append("The playlist failed, stood still or restarted.")
    if playback.skip_count:
        notes.append(f"Times that the player skipped segments which it never got: {playback.skip_count}.")
    if log.left_s is not None and playback.end_s >= log.left_s - _EPSILON_S:
        notes.append("The session is cut where the next visit begins.")
    elif playback.end_reason in _END_NOTES:
        notes.append(_END_NOTES[playback.end_reason])
    if _first_midroll_s(groups, playback) <= playback.end_s + _EPSILON_S:
        notes.append("The session is cut at the first ad that interrupted it.")
    if groups.ads:
        notes.append("Ads are not scored, and the video is taken to start as soon as it could.")
    if groups.other_count:
        notes.append(f"Requests of other videos, or in no manifest, are left out: {groups.other_count}.")
    return notes


def _stalled_in_an_outage(playback: ModelledPlayback, log: ImportedLog) -> bool:
    for outage in log.outages:
        outage_end_s = outage.end_s if outage.recovered else inf
        for stall in playback.stalls:
            if outage.start_s <= stall.time_s + stall.duration_s and stall.time_s <= outage_end_s:
                return True
    return False
