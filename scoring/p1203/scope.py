"""The sentences that say where a score leaves the validated range, and what it assumed."""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache

from scoring.p1203.session import ParsedDocument, SecondScores, VideoSegments

SHORTEST_S, LONGEST_S = 30, 300
MAX_FPS = 30.5  # a rate measured on 30 fps video may lie a little above 30
MAX_PIXELS = 1920 * 1088  # 1080p, coded in whole macroblocks
MIN_PIXELS = 426 * 168  # 240p, cropped to a cinema picture

# name: (pixels, lowest and highest validated kbit/s)
_LADDER = {
    "240p": (426 * 240, 75, 150),
    "360p": (640 * 360, 220, 450),
    "480p": (854 * 480, 375, 750),
    "720p": (1280 * 720, 1050, 2100),
    "1080p": (1920 * 1080, 1875, 12500),
}

NO_AUDIO = "There is no audio track; perfect audio was assumed."
FRAME_DATA_UNUSED = "The frame data for Modes 1 to 3 was not used; this is a Mode 0 score."
GIVEN_VIDEO_SCORES = "O22 was given, so codec, resolution, frame rate and bitrate were not checked."


def assumed_display(size: str) -> str:
    return f"No display size was given; {size} was assumed."


def assumed_device(given: str | None) -> str:
    return (
        f"The device {given!r} is unknown; a PC was assumed."
        if given
        else "No device was given; a PC was assumed."
    )


def substituted_codecs(track: str, scored_as: Mapping[str, str]) -> list[str]:
    swaps = [f"{name} was scored as {nearest}" for name, nearest in scored_as.items() if name != nearest]
    return [f"P.1203 has no mapping for this {track} codec: {_few(swaps)}."] if swaps else []


def video_codecs(scored_as: Mapping[str, str]) -> list[str]:
    notes = substituted_codecs("video", scored_as)
    if extended := sorted(set(scored_as.values()) - {"h264"}):
        notes.append(f"The codec extension for {' and '.join(extended)} was used; it is not part of P.1203.")
    return notes


def session_scope(session: ParsedDocument, timeline: SecondScores) -> tuple[str, ...]:
    return (*duration_limits(timeline), *media_limits(session))


def duration_limits(timeline: SecondScores) -> list[str]:
    notes = []
    seconds, audio_s, video_s = timeline.seconds, len(timeline.o21), len(timeline.o22)
    if seconds < SHORTEST_S:
        notes.append(f"The session is shorter than the validated 30 s ({seconds} s).")
    if seconds > LONGEST_S:
        notes.append(f"The session is longer than the validated 5 minutes ({seconds} s).")
    if max(audio_s, video_s) > seconds + 1:
        notes.append(f"Audio lasts {audio_s} s and video {video_s} s; the score covers the shorter.")
    return notes


def media_limits(session: ParsedDocument) -> list[str]:
    notes = _video_limits(session.video) if isinstance(session.video, VideoSegments) else []
    return [*notes, *session.assumptions]


def _video_limits(segments: VideoSegments) -> list[str]:
    notes = []
    pixels = segments.coded_pixels.tolist()
    if max(pixels) > MAX_PIXELS:
        notes.append("The resolution is above the validated 1080p.")
    if min(pixels) < MIN_PIXELS:
        notes.append("The resolution is below the validated 240p.")
    if segments.display_pixels.max() > MAX_PIXELS:
        notes.append("The display is larger than the validated 1920x1080.")
    if (fps := segments.fps.max()) > MAX_FPS:
        notes.append(f"The frame rate is above the validated 30 fps ({fps:.4g} fps).")
    return notes + _bitrate_limits(zip(pixels, segments.bitrate_kbps.tolist(), strict=True))


def _bitrate_limits(pixels_and_kbps: Iterable[tuple[float, float]]) -> list[str]:
    """A sentence for each side of the range that is left, with the segment farthest outside."""
    outside: dict[str, list[tuple[float, float, str]]] = {"below": [], "above": []}
    for pixels, kbps in pixels_and_kbps:
        rung, low, high = _validated_bitrates(pixels)
        if kbps < low:
            outside["below"].append((low / kbps, kbps, rung))
        elif kbps > high:
            outside["above"].append((kbps / high, kbps, rung))
    notes = []
    for side, cases in outside.items():
        if cases:
            _, kbps, rung = max(cases)
            _, low, high = _LADDER[rung]
            notes.append(
                f"The video bitrate is {side} the validated range"
                f" ({kbps:,.6g} kbit/s; {rung} has {low:,} to {high:,})."
            )
    return notes


@lru_cache(maxsize=256)
def _validated_bitrates(pixels: float) -> tuple[str, float, float]:
    """Those of the nearest validated resolution. Off the ladder's ends there are none to violate."""
    rung = min(_LADDER, key=lambda name: abs(math.log(_LADDER[name][0] / pixels)))
    _, low, high = _LADDER[rung]
    return rung, low if pixels >= MIN_PIXELS else 0, high if pixels <= MAX_PIXELS else math.inf


def _few(items: list[str], most: int = 3) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")
