"""Checks a document in the reference's JSON format, and turns it into a `ParsedDocument`.

A document is one session's input to P.1203. The reference is the reference implementation, itu-p1203.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from scoring.p1203 import audio, scope, video
from scoring.p1203.clock import MAX_RATE
from scoring.p1203.codec_strings import name_of
from scoring.p1203.fields import (
    as_list,
    as_number,
    as_object,
    as_pixels,
    as_word,
    section,
    size_pixels,
    wrong_value,
)
from scoring.p1203.records import (
    AudioSegments,
    DocumentError,
    ParsedDocument,
    Stall,
    VideoFacts,
    VideoSegments,
)
from scoring.p1203.series import Floats

MAX_SECONDS = 86_400
MIN_KBPS = 0.001
MAX_AUDIO_KBPS = 7_000  # above any streamed audio, and below 8 kbit/s given in bit/s
MAX_VIDEO_KBPS = 300_000  # the most that H.264's High profile allows for 4K
PLAUSIBLE_VIDEO_KBPS = 20_000  # up to here, container overhead may outweigh a tiny picture
RAW_KBIT_PER_PIXEL = 0.024  # uncompressed: 8 bits for each of three colours
END_TOLERANCE_S = 0.001  # how far rounding may put a stall past the end of the media
DEFAULT_DISPLAY = "1920x1080"

_SPELLINGS = {"aac": "aaclc", "avc": "h264", "hevc": "h265"}
# Codecs that the model does not know, and the known ones that they are scored as.
_NEAREST_AUDIO = {"mp3": "mp2", "eac3": "ac3", "heaacv2": "heaac", "xheaac": "heaac"}
_NEAREST_VIDEO = {"av1": "vp9", "h266": "h265", "vvc": "h265"}


def parse_document(document: Mapping[str, Any], *, allow_late_stalls: bool = False) -> ParsedDocument:
    """Checks every field of a document, and returns its tracks and stalls.

    A stall after the end of the media is refused, unless `allow_late_stalls` is set.

    Raises:
        DocumentError: The message names the first wrong field and its value.
    """
    document = as_object(document, "the input")
    general = section(document, "IGen")
    assumptions: list[str] = []
    video_track: VideoSegments | Floats
    audio_track: AudioSegments | Floats

    if segments := as_list(section(document, "I13").get("segments"), "I13.segments"):
        video_track, facts, video_s = _video_segments(segments, general.get("displaySize"))
        handheld = _is_handheld(general.get("device"), assumptions)
    else:
        video_track, handheld = _given_scores(document, "O22", assumptions), False
        facts, video_s = VideoFacts(), len(video_track)
        if not video_s:
            raise DocumentError("the input has no video: give I13.segments, or scores per second as O22")

    if segments := as_list(section(document, "I11").get("segments"), "I11.segments"):
        audio_track, audio_s = _audio_segments(segments, assumptions)
    else:
        audio_track = _given_scores(document, "O21", assumptions)
        audio_s = len(audio_track)
        if not audio_s:
            assumptions.append(scope.NO_AUDIO)

    stated_s = max(video_s, audio_s)
    if stated_s > MAX_SECONDS + END_TOLERANCE_S:
        raise DocumentError(f"a track may last at most {MAX_SECONDS:,} s, got {stated_s:,.0f} s")
    entries = as_list(section(document, "I23").get("stalling"), "I23.stalling")
    stalls = _stalls(entries, MAX_SECONDS if allow_late_stalls else stated_s)
    return ParsedDocument(audio_track, video_track, facts, stalls, handheld, stated_s, tuple(assumptions))


def _video_segments(segments: Sequence[Any], display_size: object) -> tuple[VideoSegments, VideoFacts, float]:
    """Returns the segments that hold a frame, what else is known of them, and the stated length of all."""
    default_display = None if display_size is None else as_pixels(display_size, "IGen.displaySize")
    rows, positions = [], []
    scored_codecs: dict[str, str] = {}
    total_s, run, previous_representation = 0.0, 0, None
    display_assumed = has_frame_data = False
    for index, segment in enumerate(segments):
        # `as_object` raises unless the segment is a mapping. A dict skips that slower check, because this
        # loop takes most of the time of scoring.
        if type(segment) is not dict:
            as_object(segment, f"I13.segments[{index}]")
        get = segment.get
        try:
            duration_s = as_number(get("duration"), "duration", 0, MAX_SECONDS, "s")
            fps = as_number(get("fps"), "fps", 0.01, 1000, "frames/s")
            pixels = as_pixels(get("resolution"), "resolution")
            bitrate = as_number(get("bitrate"), "bitrate", MIN_KBPS, MAX_VIDEO_KBPS, "kbit/s")
            if bitrate > PLAUSIBLE_VIDEO_KBPS and bitrate > pixels * fps * RAW_KBIT_PER_PIXEL:
                raise DocumentError(f"bitrate must be in kbit/s, got {bitrate:.10g}: more than uncompressed")
            name = as_word(get("codec"), "codec")
            own_display = get("displaySize")
            display_pixels = default_display if own_display is None else as_pixels(own_display, "displaySize")
        except DocumentError as error:
            raise DocumentError(f"I13.segments[{index}].{error}") from None
        total_s += duration_s
        if duration_s * fps < 1 or duration_s * MAX_RATE < 1:  # it holds no frame
            continue
        name, scored_as, codec_index = video_codec(name)
        scored_codecs[name] = scored_as
        if display_pixels is None:
            display_pixels, display_assumed = size_pixels(DEFAULT_DISPLAY), True
        if get("frames"):
            has_frame_data = True
        representation = get("representation")
        if representation is None or representation != previous_representation:
            run += 1
        previous_representation = representation
        rows.append((duration_s, bitrate, fps, pixels, display_pixels, codec_index, run))
        positions.append(index)

    assumed_display = DEFAULT_DISPLAY if display_assumed else None
    facts = VideoFacts(scored_codecs, assumed_display, has_frame_data, segments, positions)
    columns = np.array(rows, dtype=np.float64).reshape(-1, len(VideoSegments._fields)).T
    return VideoSegments(*columns), facts, total_s


def _audio_segments(segments: Sequence[Any], assumptions: list[str]) -> tuple[AudioSegments, float]:
    """Returns the segments and their stated length. Appends to `assumptions`."""
    rows = []
    scored_codecs: dict[str, str] = {}
    total_s = 0.0
    for index, segment in enumerate(segments):
        if type(segment) is not dict:
            as_object(segment, f"I11.segments[{index}]")  # raises unless it is a mapping
        get = segment.get
        try:
            duration_s = as_number(get("duration"), "duration", 0, MAX_SECONDS, "s")
            bitrate = as_number(get("bitrate"), "bitrate", MIN_KBPS, MAX_AUDIO_KBPS, "kbit/s")
            name, scored_as, codec_index = _audio_codec(as_word(get("codec"), "codec"))
        except DocumentError as error:
            raise DocumentError(f"I11.segments[{index}].{error}") from None
        scored_codecs[name] = scored_as
        total_s += duration_s
        rows.append((duration_s, bitrate, codec_index))
    assumptions += scope.substituted_codecs("audio", scored_codecs)
    return AudioSegments(*np.array(rows, dtype=np.float64).T), total_s


def _given_scores(document: Mapping[str, Any], key: str, assumptions: list[str]) -> Floats:
    """Returns the scores of each second that the document lists under `key`, which is O21 or O22."""
    scores = []
    for index, value in enumerate(as_list(document.get(key), key)):
        try:
            scores.append(as_number(value, "", 1, 5, "on the MOS scale"))
        except DocumentError as error:
            raise DocumentError(f"{key}[{index}]{error}") from None
    if scores and key == "O22":
        assumptions.append(scope.GIVEN_VIDEO_SCORES)
    return np.array(scores, dtype=np.float64)


def _stalls(entries: Sequence[Any], stated_s: float) -> list[Stall]:
    stalls = []
    for index, entry in enumerate(entries):
        field = f"I23.stalling[{index}]"
        if not isinstance(entry, list | tuple) or len(entry) != 2:
            raise wrong_value(field, "a pair [position, duration]", entry)
        position_s = as_number(entry[0], f"{field} position", 0, MAX_SECONDS + END_TOLERANCE_S, "s")
        length_s = as_number(entry[1], f"{field} duration", 0, MAX_SECONDS, "s")
        if length_s == 0:
            continue
        if position_s > stated_s + END_TOLERANCE_S:
            raise wrong_value(
                f"{field} position", f"in media time, which ends at {stated_s:.10g} s", position_s
            )
        stalls.append((float(position_s), float(length_s)))
    return sorted(stalls)


def _is_handheld(device: object, assumptions: list[str]) -> bool:
    name = None if device is None else as_word(device, "IGen.device").strip().lower()
    if name in ("mobile", "handheld"):
        return True
    if name != "pc":
        assumptions.append(scope.assumed_device(name))
    return False


@lru_cache(maxsize=64)
def video_codec(codec: str) -> tuple[str, str, int]:
    """Returns the codec's usual name, the codec that it is scored as, and the latter's position in CODECS."""
    name = _usual_spelling(codec, "video")
    scored_as = name if name in video.CODECS else _NEAREST_VIDEO.get(name, "h264")
    return name, scored_as, list(video.CODECS).index(scored_as)


@lru_cache(maxsize=64)
def _audio_codec(codec: str) -> tuple[str, str, int]:
    """Does for an audio codec what `video_codec` does."""
    name = _usual_spelling(codec, "audio")
    scored_as = name if name in audio.CODECS else _NEAREST_AUDIO.get(name, "aaclc")
    return name, scored_as, list(audio.CODECS).index(scored_as)


def _usual_spelling(codec: str, kind: str) -> str:
    name = re.sub(r"[-._ ]", "", codec.lower())
    if name in audio.CODECS | video.CODECS | _NEAREST_AUDIO | _NEAREST_VIDEO | _SPELLINGS:
        return _SPELLINGS.get(name, name)
    # Players also report a whole type, such as: video/mp4; codecs="hvc1.1.6.L93,mp4a.40.2"
    codec_list = codec.rpartition("=")[2].strip("\"' ")
    return name_of(codec_list, kind) or codec
