"""Writes a score's scope: sentences on where it leaves P.1203's validated range, and on what was assumed."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from scoring.p1203.records import ParsedDocument, SecondScores, VideoSegments

MIN_DURATION_S, MAX_DURATION_S = 30, 300
MAX_FPS = 30.5  # a rate measured on 30 fps video may lie a little above 30
MAX_PIXELS = 1920 * 1088  # 1080p, coded in whole macroblocks
MIN_PIXELS = 426 * 168  # 240p, cropped to a cinema picture

_MAX_CODECS_NAMED = 3


class _ValidatedRange(NamedTuple):
    """The bitrates for which P.1203 was validated at one resolution."""

    pixels: int
    min_kbps: int
    max_kbps: int


_VALIDATED_RANGES = {
    "240p": _ValidatedRange(426 * 240, 75, 150),
    "360p": _ValidatedRange(640 * 360, 220, 450),
    "480p": _ValidatedRange(854 * 480, 375, 750),
    "720p": _ValidatedRange(1280 * 720, 1050, 2100),
    "1080p": _ValidatedRange(1920 * 1080, 1875, 12500),
}

NO_AUDIO = "There is no audio track; perfect audio was assumed."
FRAME_DATA_UNUSED = "The frame data for Modes 1 to 3 was not used; this is a Mode 0 score."
GIVEN_VIDEO_SCORES = "O22 was given, so codec, resolution, frame rate and bitrate were not checked."


def assumed_display(size: str) -> str:
    return f"No display size was given; {size} was assumed."


def assumed_device(device: str | None) -> str:
    if device:
        return f"The device {device!r} is unknown; a PC was assumed."
    return "No device was given; a PC was assumed."


def substituted_codecs(track: str, scored_as: Mapping[str, str]) -> list[str]:
    """Returns a sentence on the codecs that were scored as another one, if there are any."""
    swaps = [f"{name} was scored as {nearest}" for name, nearest in scored_as.items() if name != nearest]
    if not swaps:
        return []
    listed = ", ".join(swaps[:_MAX_CODECS_NAMED])
    if len(swaps) > _MAX_CODECS_NAMED:
        listed += f" and {len(swaps) - _MAX_CODECS_NAMED} more"
    return [f"P.1203 has no mapping for this {track} codec: {listed}."]


def video_codecs(scored_as: Mapping[str, str]) -> list[str]:
    """Returns the sentences on video codecs other than H.264, the only one in the standard."""
    notes = substituted_codecs("video", scored_as)
    if extended := sorted(set(scored_as.values()) - {"h264"}):
        notes.append(f"The codec extension for {' and '.join(extended)} was used; it is not part of P.1203.")
    return notes


def duration_limits(per_second: SecondScores) -> list[str]:
    """Returns the sentences on a session that is too short or too long, or whose tracks differ in length."""
    notes = []
    seconds = per_second.seconds
    if seconds < MIN_DURATION_S:
        notes.append(f"The session is shorter than the validated 30 s ({seconds} s).")
    if seconds > MAX_DURATION_S:
        notes.append(f"The session is longer than the validated 5 minutes ({seconds} s).")
    return notes + unequal_tracks(per_second)


def unequal_tracks(per_second: SecondScores) -> list[str]:
    """Returns a sentence if one track is longer than the other."""
    audio_s, video_s = len(per_second.o21), len(per_second.o22)
    if max(audio_s, video_s) > per_second.seconds + 1:
        return [f"Audio lasts {audio_s} s and video {video_s} s; the score covers the shorter."]
    return []


def media_limits(document: ParsedDocument, mode: int = 0) -> list[str]:
    """Returns the sentences on the video's size, rate and bitrate, followed by the assumptions."""
    notes = _video_limits(document.video) if isinstance(document.video, VideoSegments) else []
    facts = document.video_facts
    notes += video_codecs(facts.codecs)
    if facts.assumed_display:
        notes.append(assumed_display(facts.assumed_display))
    if facts.has_frame_data and mode == 0:
        notes.append(FRAME_DATA_UNUSED)
    return [*notes, *document.assumptions]


def picture_limits(pixels: Sequence[float], display_pixels: float, fps: float) -> list[str]:
    """Returns the sentences on the coded pictures' sizes, the largest display and the highest frame rate."""
    notes = []
    if max(pixels) > MAX_PIXELS:
        notes.append("The resolution is above the validated 1080p.")
    if min(pixels) < MIN_PIXELS:
        notes.append("The resolution is below the validated 240p.")
    if display_pixels > MAX_PIXELS:
        notes.append("The display is larger than the validated 1920x1080.")
    if fps > MAX_FPS:
        notes.append(f"The frame rate is above the validated 30 fps ({fps:.4g} fps).")
    return notes


def _video_limits(segments: VideoSegments) -> list[str]:
    pixels = segments.coded_pixels.tolist()
    notes = picture_limits(pixels, segments.display_pixels.max(), segments.fps.max())
    return notes + _bitrate_limits(zip(pixels, segments.bitrate_kbps.tolist(), strict=True))


def _bitrate_limits(pixels_and_kbps: Iterable[tuple[float, float]]) -> list[str]:
    """Returns a sentence on the worst bitrate that is too low, and one on the worst that is too high."""
    # Each case is the factor by which it misses the range, its bitrate and its resolution's name.
    outside: dict[str, list[tuple[float, float, str]]] = {"below": [], "above": []}
    for pixels, kbps in pixels_and_kbps:
        nearest_name, low, high = _validated_bitrates(pixels)
        if kbps < low:
            outside["below"].append((low / kbps, kbps, nearest_name))
        elif kbps > high:
            outside["above"].append((kbps / high, kbps, nearest_name))
    notes = []
    for side, cases in outside.items():
        if cases:
            _, kbps, nearest_name = max(cases)
            _, low, high = _VALIDATED_RANGES[nearest_name]
            notes.append(
                f"The video bitrate is {side} the validated range"
                f" ({kbps:,.6g} kbit/s; {nearest_name} has {low:,} to {high:,})."
            )
    return notes


@lru_cache(maxsize=256)
def _validated_bitrates(pixels: float) -> tuple[str, float, float]:
    """Returns the name of the nearest validated resolution, and its lowest and highest bitrate.

    A picture below the smallest has no lowest bitrate, and one above the largest no highest.
    """
    nearest_name = min(
        _VALIDATED_RANGES, key=lambda name: abs(math.log(_VALIDATED_RANGES[name].pixels / pixels))
    )
    low = _VALIDATED_RANGES[nearest_name].min_kbps if pixels >= MIN_PIXELS else 0
    high = _VALIDATED_RANGES[nearest_name].max_kbps if pixels <= MAX_PIXELS else math.inf
    return nearest_name, low, high
