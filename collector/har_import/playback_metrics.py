"""Computes a session's playback metrics and segments from a modelled playback, without its ads."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

from collector.derive.metrics import Metrics, Unknown, all_unknown
from collector.har_import.buffer_model import ModelledPlayback, PlayedStretch
from collector.har_import.encoding import ASSUMED_AUDIO_KBPS, Assumption, StretchEncoding, estimate_encoding
from storage.imported import Hints, ImportedTrack, Place
from storage.session import Segment


class _Caveat(NamedTuple):
    """A note on one assumption, for the session's `mos_scope`, and the metrics that rest on it."""

    note: str
    estimated: tuple[str, ...] = ()


# These come from the buffer model, and so are always estimates.
_MODELLED_METRICS = (
    "startup_delay_s", "first_frame_s", "watched_s", "played_s", "end_reason", "stall_count",
    "stall_duration_s", "switch_count",
)  # fmt: skip
# P.1203 needs these fields of the picture. Each text ends with what would supply it.
_REQUIRED_FIELDS = {
    "height": "the picture's height (--manifest with the master playlist or MPD, or bodies)",
    "width": "the picture's width (--aspect, --manifest or bodies)",
    "fps": "the frame rate (--fps, --manifest or bodies)",
    "codec": "the video codec (--codec, --manifest or bodies)",
    "kbps": "the video bitrate (bodies, or sizes that leave something beside the sound)",
}
_ASSUMPTION_CAVEATS: dict[Assumption, _Caveat] = {
    "kbps": _Caveat("The video bitrate is estimated from the segments' sizes.", ("video_bitrate_kbps",)),
    "audio_kbps": _Caveat(
        "The audio bitrate is estimated from sizes, or given as an option.", ("audio_bitrate_kbps",)
    ),
    "audio_share": _Caveat(
        f"Sound is taken to be {ASSUMED_AUDIO_KBPS:.0f} kbit/s of each segment, and at most half of it; "
        "--audio-kbps or bodies would settle that."
    ),
    "width": _Caveat("The picture's width comes from --aspect.", ("video_width_px",)),
    "fps": _Caveat("The frame rate comes from --fps.", ("video_fps",)),
    "codec": _Caveat("The video codec comes from --codec.", ("video_codec",)),
}

_TimedTracks = Sequence[tuple[ImportedTrack, float]]  # each with the seconds for which it played


@dataclass(frozen=True)
class PlaybackSummary:
    """What a modelled playback adds to its session.

    Attributes:
        segments: Empty if a picture's size is unknown.
        source_entries: For each segment, the index of the HAR entry that brought it.
        why_unscorable: What P.1203 needs and the log does not give, or None.
        estimated: The names of the metrics that are estimates.
        notes: Sentences on what was assumed, for the session's `mos_scope` (the caveats of its score).
    """

    metrics: Metrics
    segments: tuple[Segment, ...]
    source_entries: tuple[int, ...]
    has_sound: bool
    why_unscorable: str | None
    estimated: tuple[str, ...]
    notes: tuple[str, ...]


def summarize_playback(playback: ModelledPlayback, hints: Hints) -> PlaybackSummary:
    """Returns the metrics and segments of a playback in which some content was played."""
    stretches = playback.content_stretches
    places = [stretch.picture.request.place for stretch in stretches]
    encodings = [estimate_encoding(stretch, hints) for stretch in stretches]
    pictures, sounds = [], []
    for stretch, encoding in zip(stretches, encodings, strict=True):
        pictures.append((encoding.picture, stretch.duration_s))
        if encoding.sound:
            sounds.append((encoding.sound, stretch.duration_s))
    caveats = _caveats(encodings, places)
    sourced = _segments(stretches, encodings)
    return PlaybackSummary(
        metrics=_timing_metrics(playback, places) | _picture_metrics(pictures) | _sound_metrics(sounds),
        segments=tuple(segment for segment, _ in sourced),
        source_entries=tuple(entry for _, entry in sourced),
        has_sound=bool(sounds),
        why_unscorable=describe_missing([encoding.picture for encoding in encodings]),
        estimated=(*_MODELLED_METRICS, *(name for caveat in caveats for name in caveat.estimated)),
        notes=tuple(caveat.note for caveat in caveats),
    )


def describe_missing(pictures: Sequence[ImportedTrack]) -> str | None:
    """Says what P.1203 needs of these pictures and does not have, and what would supply it."""
    missing = [
        description
        for field, description in _REQUIRED_FIELDS.items()
        if not all(getattr(picture, field) for picture in pictures)
    ]
    return f"the log does not give {'; '.join(missing)}" if missing else None


def _timing_metrics(playback: ModelledPlayback, places: Sequence[Place]) -> Metrics:
    stretches = playback.content_stretches
    video_duration_s = max(place.video_duration_s or 0 for place in places)
    return {
        "startup_delay_s": playback.start_s - stretches[0].picture.request.asked_s,
        "first_frame_s": playback.start_s,
        "watched_s": playback.end_s - playback.start_s,
        "played_s": sum(stretch.duration_s for stretch in stretches),
        "end_reason": playback.end_reason,
        "stall_count": len(playback.stalls),
        "stall_duration_s": sum((stall.duration_s for stall in playback.stalls), 0.0),
        "switch_count": sum(before.stream != after.stream for before, after in pairwise(places)),
        "video_duration_s": video_duration_s or Unknown("the stream is live, or else --manifest would tell"),
    }


def _picture_metrics(pictures: _TimedTracks) -> Metrics:
    unknown = {field: Unknown(f"the log does not give {text}") for field, text in _REQUIRED_FIELDS.items()}
    return {
        "video_codec": _longest_played(pictures, "codec") or unknown["codec"],
        "video_bitrate_kbps": _mean_over_time(pictures, "kbps") or unknown["kbps"],
        "video_width_px": _longest_played(pictures, "width") or unknown["width"],
        "video_height_px": _longest_played(pictures, "height") or unknown["height"],
        "video_fps": _mean_over_time(pictures, "fps") or unknown["fps"],
    }


def _sound_metrics(sounds: _TimedTracks) -> Metrics:
    if not sounds:
        return all_unknown(("audio_codec", "audio_bitrate_kbps"), "the log shows no sound")
    unknown = Unknown("the log does not give it; a HAR with bodies would")
    return {
        "audio_codec": _longest_played(sounds, "codec") or unknown,
        "audio_bitrate_kbps": _mean_over_time(sounds, "kbps") or unknown,
    }


def _caveats(encodings: Sequence[StretchEncoding], places: Sequence[Place]) -> list[_Caveat]:
    assumed = {assumption for encoding in encodings for assumption in encoding.assumed}
    caveats = [caveat for assumption, caveat in _ASSUMPTION_CAVEATS.items() if assumption in assumed]
    if any(place.matched_by == "site" and place.picture.width is None for place in places):
        caveats.append(_Caveat("The picture's height is the label in its URL.", ("video_height_px",)))
    if any(place.by_share for place in places):
        caveats.append(
            _Caveat("Durations are byte ranges' shares of their file, so bitrates are its average.")
        )
    return caveats


def _segments(
    stretches: Sequence[PlayedStretch], encodings: Sequence[StretchEncoding]
) -> list[tuple[Segment, int]]:
    """Returns each segment with the index of the HAR entry that brought it."""
    segments = []
    played_s = 0.0
    for stretch, encoding in zip(stretches, encodings, strict=True):
        picture = encoding.picture
        sound = encoding.sound or ImportedTrack()
        if not picture.width or not picture.height:
            return []
        start_s = round(played_s, 3)
        played_s += stretch.duration_s
        segments.append(
            Segment(
                start_s=start_s,
                duration_s=round(played_s - start_s, 3),
                media_time_s=round(stretch.media_time_s, 3),
                width=picture.width,
                height=picture.height,
                fps=_rounded(picture.fps, 3),
                codec=picture.codec,
                bitrate_kbps=_rounded(picture.kbps, 1),
                # Without a bitrate, scoring has to assume the audio. It reports that assumption only if
                # no segment has an audio codec, so the codec is left out too.
                audio_codec=sound.codec if sound.kbps else None,
                audio_bitrate_kbps=_rounded(sound.kbps, 1),
            )
        )
    entries = [stretch.picture.request.entry for stretch in stretches]
    return [
        (segment, entry) for segment, entry in zip(segments, entries, strict=True) if segment.duration_s > 0
    ]


def _longest_played(tracks: _TimedTracks, field: str) -> Any:
    """Returns the field's value that played for the longest time, which may be None."""
    played_ms: Counter[object] = Counter()
    for track, duration_s in tracks:
        played_ms[getattr(track, field)] += round(duration_s * 1000)
    [(value, _)] = played_ms.most_common(1)
    return value


def _mean_over_time(tracks: _TimedTracks, field: str) -> float | None:
    """Returns the field's mean, weighted by playing time, or None if any track lacks it."""
    values = [getattr(track, field) for track, _ in tracks]
    durations_s = [duration_s for _, duration_s in tracks]
    return fmean(values, durations_s) if all(values) else None


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
