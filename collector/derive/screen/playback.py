"""Computes the playback metrics: start-up delay, stalls, and the totals and averages of what was played."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TypeVar

from collector.derive.metrics import Metrics, Unknown
from collector.derive.screen.picture import Size
from collector.derive.screen.segments import PlayedMedia, undecoded_audio_codec
from collector.derive.screen.timeline import Timeline
from storage.recording import Video
from storage.session import Segment

METRICS = (
    "startup_delay_s", "first_frame_s", "watched_s", "played_s", "end_reason", "stall_count",
    "stall_duration_s", "switch_count", "video_duration_s", "video_codec", "video_bitrate_kbps",
    "video_width_px", "video_height_px", "video_fps", "presented_fps", "audio_codec", "audio_bitrate_kbps",
    "shown_width_px", "shown_height_px", "video_qp",
)  # fmt: skip

_T = TypeVar("_T")


def playback_metrics(
    video: Video, timeline: Timeline, played: PlayedMedia, requested_s: float, shown_size: Size
) -> Metrics:
    """Returns the `METRICS` of a video that played.

    Args:
        video: The content.
        timeline: Its timeline.
        played: Its played segments, of which there must be at least one.
        requested_s: When the viewer began to wait for it.
        shown_size: The size of its picture on screen.
    """
    segments = played.segments
    with_audio = [segment for segment in segments if segment.audio_codec]
    unread = Unknown(video.unread or "some of what was played was not seen to arrive")
    no_audio = _why_no_audio(video) or unread
    width, height = _longest_played(segments, lambda segment: (segment.width, segment.height))
    shown_width, shown_height = shown_size
    codec = _longest_played(segments, lambda segment: segment.codec)
    return {
        "startup_delay_s": timeline.start_s - requested_s,
        "first_frame_s": timeline.start_s,
        "watched_s": timeline.watched_s,
        "played_s": timeline.played_s,
        "end_reason": timeline.end_reason,
        "stall_count": len(timeline.stalls),
        "stall_duration_s": sum((stall.duration_s for stall in timeline.stalls), 0.0),
        "switch_count": unread if played.switch_count is None else played.switch_count,
        "video_duration_s": video.duration_s or Unknown("the stream is live"),
        "video_codec": codec or unread,
        "video_qp": _mean_qp(video, [segment for segment in segments if segment.codec == codec]),
        "video_bitrate_kbps": _mean(segments, lambda segment: segment.bitrate_kbps) or unread,
        "video_width_px": width,
        "video_height_px": height,
        "shown_width_px": shown_width,
        "shown_height_px": shown_height,
        "video_fps": _mean(segments, lambda segment: segment.fps) or unread,
        "presented_fps": timeline.presented_frames / timeline.played_s,
        "audio_codec": _longest_played(segments, lambda segment: segment.audio_codec) or no_audio,
        "audio_bitrate_kbps": _mean(with_audio, lambda segment: segment.audio_bitrate_kbps) or no_audio,
    }


def has_sound(video: Video) -> bool:
    """Returns whether the browser reported an audio track, or any audio was delivered."""
    return bool(video.has_audio) or any(chunk.kind == "audio" for chunk in video.chunks)


def _mean_qp(video: Video, segments: Sequence[Segment]) -> float | Unknown:
    """Returns the mean quantiser over the played time of those segments that have one."""
    qp = _mean([segment for segment in segments if segment.qp is not None], lambda segment: segment.qp)
    if qp is None:
        return Unknown(video.qp_unread or video.unread or "the recording does not hold the quantiser")
    return qp


def _why_no_audio(video: Video) -> Unknown | None:
    if codec := undecoded_audio_codec(video):
        return Unknown(f"this browser cannot decode the sound's codec ({codec})")
    if not has_sound(video):
        return Unknown("the video has no sound")
    return None


def _longest_played(segments: Sequence[Segment], value_of: Callable[[Segment], _T]) -> _T:
    """Returns the value that was played for longest."""
    durations_s: dict[_T, float] = defaultdict(float)
    for segment in segments:
        durations_s[value_of(segment)] += segment.duration_s
    return max(durations_s, key=lambda value: durations_s[value])


def _mean(segments: Sequence[Segment], value_of: Callable[[Segment], float | None]) -> float | None:
    """Returns the mean over played time, or None if any segment lacks the value."""
    values = [value for value in map(value_of, segments) if value is not None]
    if not values or len(values) < len(segments):
        return None
    return fmean(values, weights=[segment.duration_s for segment in segments])
