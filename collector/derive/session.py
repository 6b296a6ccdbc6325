"""Derives a session from its recording. Nothing else enters, so stored recordings can be derived again."""

from dataclasses import replace
from statistics import fmean
from typing import Any

from collector.derive import delay, downloads, page_load, playback
from collector.derive.metrics import Metrics, Unknown, all_unknown
from collector.derive.segments import Played, played_segments
from collector.derive.start import request_s
from collector.derive.timeline import Timeline, build_timeline
from scoring.label import label, unlabelled
from scoring.p1203 import Model
from storage.recording import Fault, Recording, Video
from storage.session import Session, Stall

SHORTEST_PLAYED_S = 1.0
_MOST_UNEXPLAINED_SHARE = 0.1
_MOST_DROPPED_SHARE = 0.25
_DISPLAY_HZ = 60


def derive_session(recording: Recording, model: Model) -> Session:
    plan = recording.plan
    video = None if recording.watched is None else recording.videos[recording.watched]
    timeline = build_timeline(video, plan.seconds) if video else None
    transfers = downloads.read_transfers(recording.har)
    played = Played((), None)
    metrics = all_unknown(playback.METRICS, "the video did not start")
    if video and timeline and (played := played_segments(video, timeline.shown)).segments:
        metrics = playback.playback_metrics(video, timeline, played, request_s(recording, video, transfers))
    metrics |= downloads.download_metrics(
        transfers, timeline.end_s if timeline else float("inf"), _idle_s(video)
    )
    metrics |= delay.delay_metrics(recording.pings)
    if recording.player:
        metrics |= all_unknown(page_load.METRICS, "a bare media address has no page")
    else:
        metrics |= page_load.page_metrics(recording.har)
    metrics |= _probe_metrics(recording)

    fault = recording.fault or _fault(timeline, metrics)
    values: dict[str, Any] = {
        name: _rounded(value) for name, value in metrics.items() if not isinstance(value, Unknown)
    }
    session = Session(
        id=recording.id,
        started_at=recording.started_at,
        probe=plan.probe,
        target=plan.target,
        url=plan.url,
        title=recording.title,
        status=fault.status if fault else "ok",
        failure_reason=fault.reason if fault else None,
        browser=recording.browser,
        player=recording.player,
        delivery=video.delivery if video and timeline else None,
        device=plan.device,
        display_width_px=plan.display_width,
        display_height_px=plan.display_height,
        unknown={name: value.reason for name, value in metrics.items() if isinstance(value, Unknown)},
        segments=played.segments,
        stalls=tuple(map(_rounded_stall, timeline.stalls)) if timeline else (),
        pings=recording.pings,
        **values,
    )
    if fault or video is None:
        return unlabelled(session, f"the session is {session.status}")
    if session.video_bitrate_kbps is None:
        return unlabelled(session, playback.why_unread(video))
    return label(session, model, has_sound=playback.has_sound(video))


def _fault(timeline: Timeline | None, metrics: Metrics) -> Fault | None:
    if timeline is None:
        return Fault("failed", "the video did not start")
    watched_s = timeline.end_s - timeline.start_s
    if timeline.unexplained_s > max(_MOST_UNEXPLAINED_SHARE * watched_s, 1):
        return Fault(
            "invalid",
            f"no frame was presented for {timeline.unexplained_s:.1f} s although data was buffered: "
            "the probe was short of CPU, or the page hid the video",
        )
    if timeline.played_s < SHORTEST_PLAYED_S:
        return Fault("failed", f"only {timeline.played_s:.2f} s of video played")
    encoded, presented = metrics["video_fps"], metrics["presented_fps"]
    if isinstance(encoded, float) and isinstance(presented, float):
        dropped = 1 - presented / min(encoded, _DISPLAY_HZ)
        if dropped > _MOST_DROPPED_SHARE:
            return Fault("invalid", f"the probe was short of CPU: it dropped {dropped:.0%} of the frames")
    return None


def _idle_s(video: Video | None) -> list[float]:
    if video is None or video.delivery != "progressive":
        return []
    return [event.time_s for event in video.events if event.type == "tick" and not event.downloading]


def _probe_metrics(recording: Recording) -> Metrics:
    no_page = Unknown("no page opened")
    width, height = recording.viewport or (no_page, no_page)
    return {
        "viewport_width_px": width,
        "viewport_height_px": height,
        "cpu_load_pct": fmean(sample.cpu_pct for sample in recording.load) if recording.load else no_page,
    }


def _rounded(value: float | str) -> float | str:
    return round(value, 3) if isinstance(value, float) else value


def _rounded_stall(stall: Stall) -> Stall:
    times = (stall.position_s, stall.duration_s, stall.time_s)
    position_s, duration_s, time_s = (round(value, 3) for value in times)
    return replace(stall, position_s=position_s, duration_s=duration_s, time_s=time_s)
