"""The metrics and segments of a modelled playback."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import Any

from collector.derive.metrics import Metrics, Unknown
from collector.har_import.buffer import Playback, Shown
from collector.har_import.coding import ASSUMED_AUDIO_KBPS, Coding, coding_of
from storage.imported import Hints, ImportedTrack
from storage.session import Segment

MODELLED = (
    "startup_delay_s", "first_frame_s", "watched_s", "played_s", "end_reason", "stall_count",
    "stall_duration_s", "switch_count",
)  # fmt: skip

_SUPPLIERS = {
    "height": "the picture's height (--manifest with the master playlist or MPD, or bodies)",
    "width": "the picture's width (--aspect, --manifest or bodies)",
    "fps": "the frame rate (--fps, --manifest or bodies)",
    "codec": "the video codec (--codec, --manifest or bodies)",
    "kbps": "the video bitrate (bodies, or sizes that leave something beside the sound)",
}
_END_REASONS = {
    "log": "log ended",
    "time": "time up",
    "ended": "video ended",
    "gap": "hole in the log",
    "downloads": "downloads stopped",
}
# What was assumed: the metrics that it makes estimates, and a sentence for the scope.
_ASSUMPTIONS = {
    "kbps": (("video_bitrate_kbps",), "The video bitrate is estimated from the segments' sizes."),
    "audio_kbps": (
        ("audio_bitrate_kbps",),
        "The audio bitrate is estimated from sizes, or given as an option.",
    ),
    "audio_share": (
        (),
        f"Sound is taken to be {ASSUMED_AUDIO_KBPS:.0f} kbit/s of each segment, and at most half of it; "
        "--audio-kbps or bodies would settle that.",
    ),
    "width": (("video_width_px",), "The picture's width comes from --aspect."),
    "fps": (("video_fps",), "The frame rate comes from --fps."),
    "codec": (("video_codec",), "The video codec comes from --codec."),
}


@dataclass(frozen=True)
class EstimatedPlayback:
    """`lacking` says what keeps P.1203 from scoring it. There are no `segments` without a picture size."""

    metrics: Metrics
    segments: tuple[Segment, ...]
    has_sound: bool
    lacking: str | None
    estimated: tuple[str, ...]
    notes: tuple[str, ...]


def played(playback: Playback, shown: Sequence[Shown], hints: Hints) -> EstimatedPlayback:
    """`shown` is the playback's content, without its ads."""
    codings = [coding_of(each, hints) for each in shown]
    places = [each.picture.request.place for each in shown]
    pictures = [(coding.picture, each.duration_s) for coding, each in zip(codings, shown, strict=True)]
    sounds = [(c.sound, each.duration_s) for c, each in zip(codings, shown, strict=True) if c.sound]
    unknown = {name: Unknown(f"the log does not give {what}") for name, what in _SUPPLIERS.items()}
    no_sound = Unknown(
        "the log does not give it; a HAR with bodies would" if sounds else "the log shows no sound"
    )
    metrics: Metrics = {
        "startup_delay_s": playback.start_s - shown[0].picture.request.asked_s,
        "first_frame_s": playback.start_s,
        "watched_s": playback.end_s - playback.start_s,
        "played_s": sum(each.duration_s for each in shown),
        "end_reason": _END_REASONS[playback.end_reason],
        "stall_count": len(playback.stalls),
        "stall_duration_s": sum((stall.duration_s for stall in playback.stalls), 0.0),
        "switch_count": sum(one.stream != two.stream for one, two in pairwise(places)),
        "video_duration_s": max(place.video_duration_s or 0 for place in places)
        or Unknown("the stream is live, or else --manifest would tell"),
        "video_codec": _longest(pictures, "codec") or unknown["codec"],
        "video_bitrate_kbps": _mean(pictures, "kbps") or unknown["kbps"],
        "video_width_px": _longest(pictures, "width") or unknown["width"],
        "video_height_px": _longest(pictures, "height") or unknown["height"],
        "video_fps": _mean(pictures, "fps") or unknown["fps"],
        "audio_codec": _longest(sounds, "codec") or no_sound,
        "audio_bitrate_kbps": _mean(sounds, "kbps") or no_sound,
    }
    assumed = [told for name, told in _ASSUMPTIONS.items() if any(name in c.assumed for c in codings)]
    if any(place.matched_by == "site" and place.picture.width is None for place in places):
        assumed.append((("video_height_px",), "The picture's height is the label in its URL."))
    if any(place.by_share for place in places):
        assumed.append(((), "Durations are byte ranges' shares of their file, so bitrates are its average."))
    return EstimatedPlayback(
        metrics=metrics,
        segments=_segments(shown, codings),
        has_sound=bool(sounds),
        lacking=lacking([picture for picture, _ in pictures]),
        estimated=(*MODELLED, *(name for names, _ in assumed for name in names)),
        notes=tuple(note for _, note in assumed),
    )


def lacking(pictures: Sequence[ImportedTrack]) -> str | None:
    """What P.1203 needs of these pictures and does not have, with what would supply it."""
    missing = [what for name, what in _SUPPLIERS.items() if not all(getattr(each, name) for each in pictures)]
    return f"the log does not give {'; '.join(missing)}" if missing else None


def _segments(shown: Sequence[Shown], codings: Sequence[Coding]) -> tuple[Segment, ...]:
    segments = []
    position_s = 0.0
    for each, coding in zip(shown, codings, strict=True):
        picture, sound = coding.picture, coding.sound or ImportedTrack()
        if not picture.width or not picture.height:
            return ()
        start_s, position_s = round(position_s, 3), position_s + each.duration_s
        segments.append(
            Segment(
                start_s=start_s,
                duration_s=round(position_s - start_s, 3),
                media_time_s=round(each.media_time_s, 3),
                width=picture.width,
                height=picture.height,
                fps=picture.fps and round(picture.fps, 3),
                codec=picture.codec,
                bitrate_kbps=picture.kbps and round(picture.kbps, 1),
                # Scoring says that it assumes a sound only where no segment has a codec.
                audio_codec=sound.codec if sound.kbps else None,
                audio_bitrate_kbps=sound.kbps and round(sound.kbps, 1),
            )
        )
    return tuple(segment for segment in segments if segment.duration_s > 0)


def _longest(tracks: Sequence[tuple[ImportedTrack, float]], name: str) -> Any:
    played_ms: Counter[object] = Counter()
    for track, duration_s in tracks:
        played_ms[getattr(track, name)] += round(duration_s * 1000)
    return played_ms.most_common(1)[0][0] if tracks else None


def _mean(tracks: Sequence[tuple[ImportedTrack, float]], name: str) -> float | None:
    values = [getattr(track, name) for track, _ in tracks]
    return fmean(values, [duration_s for _, duration_s in tracks]) if values and all(values) else None
