"""Labels a measured session with its P.1203 score and its extended score.

The session is first converted to a "document", the JSON input of the reference implementation, itu-p1203. A
score's "scope" is its notes on what was assumed, and on what lies outside P.1203's validated range.
"""

from dataclasses import replace
from functools import cache
from typing import Any

from scoring.extended.scorer import ExtendedScorer
from scoring.p1203 import DocumentError, Losses, Model, explain, score, whole_frame_durations
from scoring.p1203.clock import AUDIO_RATE
from scoring.p1203.model import STANDIN_NAME, TREES_PREFIX, standin_model
from scoring.p1203.scope import picture_limits
from storage.session import Second, Segment, Session

_ASSUMED_AUDIO = ("aaclc", 128.0)
_ASSUMED_AUDIO_NOTE = "Audio could not be measured; AAC-LC at 128 kbit/s is assumed."
# The fields of a session that get a reason in `unknown` if it cannot be scored.
SCORE_FIELDS = ("mos", "coding_quality", "stalling_quality", "extended_mos")


def label(session: Session, model: Model, *, has_sound: bool) -> Session:
    """Returns the session with its scores, or with the reason why P.1203 cannot score it.

    Every segment must have its bitrate. If the video `has_sound` but no segment's audio was measured,
    a usual audio track is assumed, and the scope says so.
    """
    try:
        document = _document(session, has_sound=has_sound)
        result = score(document, model)
    except DocumentError as error:
        return unlabelled(session, f"P.1203 cannot score it: {error}")
    scope = result.scope
    if has_sound and not any(segment.audio_codec for segment in session.segments):
        scope += (_ASSUMED_AUDIO_NOTE,)
    audio = result.o21.tolist() if len(result.o21) else [None] * len(result.o34)
    qualities = zip(audio, result.o22.tolist(), result.o34.tolist(), strict=False)
    scored = replace(
        session,
        mos=result.o46,
        mos_model=result.model,
        mos_scope=scope,
        coding_quality=result.o35,
        stalling_quality=result.o23,
        seconds=tuple(Second(second, *values) for second, values in enumerate(qualities)),
    )
    return _with_extended_score_of(scored, document)


def with_extended_score(session: Session) -> Session:
    """Returns a stored session with the extended score of its segments and stalls, and its `mos` untouched.

    A session that cannot be scored keeps the extended score that it has, or else gets a reason in `unknown`.
    """
    if session.mos is None:
        return _without_extended_score(session, session.unknown.get("mos", "the session has no MOS"))
    if not session.segments:
        return _without_extended_score(session, "its segments were deleted before this score was computed")
    try:
        document = p1203_input(session)
    except DocumentError as error:
        return _without_extended_score(session, f"the extended model cannot score it: {error}")
    return _with_extended_score_of(session, document)


def _with_extended_score_of(session: Session, document: dict[str, Any]) -> Session:
    try:
        result = _extended_scorer().score(document)
    except DocumentError as error:
        return _without_extended_score(session, f"the extended model cannot score it: {error}")
    qualities = dict(enumerate(result.o22.tolist()))
    estimated = session.estimated
    if "mos" in estimated and "extended_mos" not in estimated:
        estimated += ("extended_mos",)
    return replace(
        session,
        extended_mos=result.o46,
        extended_mos_model=result.model,
        extended_mos_basis=result.basis,
        seconds=tuple(replace(each, extended_quality=qualities.get(each.second)) for each in session.seconds),
        unknown={name: reason for name, reason in session.unknown.items() if name != "extended_mos"},
        estimated=estimated,
    )


def _without_extended_score(session: Session, reason: str) -> Session:
    if session.extended_mos is not None:
        return session
    return replace(session, unknown=session.unknown | {"extended_mos": reason})


@cache
def _extended_scorer() -> ExtendedScorer:
    return ExtendedScorer()


def outside_p1203_scope(session: Session) -> list[str]:
    """Returns a sentence for each way in which the video's codec, size or frame rate is beyond P.1203.

    The list is empty for H.264 of 240p to 1080p at up to 30 fps, shown at up to 1920x1080, and for a session
    that played nothing. The session's length and its bitrates play no part.
    """
    if session.segments:
        pictures = [(each.codec, each.width * each.height, each.fps) for each in session.segments]
    elif session.video_width_px and session.video_height_px:  # The segments were deleted for their age.
        pictures = [
            (session.video_codec, session.video_width_px * session.video_height_px, session.video_fps)
        ]
    else:
        return []
    codecs, pixels, rates = zip(*pictures, strict=True)
    sentences = []
    if others := sorted({codec for codec in codecs if codec not in (None, "h264")}):
        sentences.append(f"The codec is not the validated H.264 ({', '.join(others)}).")
    shown_width, shown_height = _scored_sides(session)
    return sentences + picture_limits(pixels, shown_width * shown_height, max(fps or 0 for fps in rates))


def rescore(session: Session, model: Model) -> Session:
    """Scores a session again from its stored segments and stalls, or returns it as it is if that fails.

    The old scope is kept, as it has notes on how the session was measured.
    """
    if session.mos is None or not session.segments:
        return with_extended_score(session)
    rescored = label(session, model, has_sound=_has_sound(session))
    if "mos" in rescored.unknown:
        return session
    distinct_notes = tuple(dict.fromkeys((*session.mos_scope, *rescored.mos_scope)))
    return replace(rescored, mos_scope=distinct_notes)


def has_exact_score(session: Session) -> bool:
    """Returns whether the session's MOS comes from P.1203's decision trees, not from our approximation."""
    return (session.mos_model or "").startswith(TREES_PREFIX)


def _has_sound(scored: Session) -> bool:
    if scored.seconds:
        return scored.seconds[0].audio_quality is not None
    # The scores of each second were deleted for their age, so the scope and the segments decide.
    return _ASSUMED_AUDIO_NOTE in scored.mos_scope or any(segment.audio_codec for segment in scored.segments)


def unlabelled(session: Session, reason: str) -> Session:
    """Returns the session with `reason` as the explanation of its missing scores."""
    return replace(session, unknown=session.unknown | dict.fromkeys(SCORE_FIELDS, reason))


def p1203_input(session: Session) -> dict[str, Any]:
    """Returns the document, in the reference's JSON format, that gave a scored session its MOS."""
    return _document(session, has_sound=_has_sound(session))


def explain_session(session: Session, model: Model) -> Losses | None:
    """Returns the MOS that each impairment cost the session, by the model that scored it.

    Returns None if the session has no MOS, if its segments have been deleted, or if it was scored by neither
    `model` nor the stand-in, which is our approximation of P.1203's decision trees.
    """
    if session.mos_model not in (model.name, STANDIN_NAME):
        return None
    scored_by = model if session.mos_model == model.name else standin_model()
    try:
        return explain(p1203_input(session), scored_by)
    except DocumentError:
        return None


def scored_size(session: Session) -> str:
    """Returns the size to which P.1203 scales the picture: as shown, or else the display's."""
    width, height = _scored_sides(session)
    return f"{width}x{height}"


def _scored_sides(session: Session) -> tuple[int, int]:
    if session.shown_width_px and session.shown_height_px:
        return session.shown_width_px, session.shown_height_px
    return session.display_width_px, session.display_height_px


def _document(session: Session, *, has_sound: bool) -> dict[str, Any]:
    segments = session.segments
    video_durations_s = whole_frame_durations(
        [segment.duration_s for segment in segments], [segment.fps or 0 for segment in segments]
    )
    audio = _audio_track(segments, video_durations_s) if has_sound else []
    end_s = sum(video_durations_s)
    stalls = [[min(stall.position_s, end_s), stall.duration_s] for stall in session.stalls]
    return {
        "IGen": {"device": session.device, "displaySize": scored_size(session)},
        "I11": {"streamId": 1, "segments": audio},
        "I13": {"streamId": 1, "segments": _video_track(segments, video_durations_s)},
        # Initial loading is listed even at length 0, or the reference would treat the first stall as initial
        # loading.
        "I23": {"streamId": 1, "stalling": [[0, session.startup_delay_s], *stalls]},
    }


def _video_track(segments: tuple[Segment, ...], durations_s: list[float]) -> list[dict[str, Any]]:
    return [
        {
            "start": segment.start_s,
            "duration": duration_s,
            "codec": segment.codec,
            "bitrate": segment.bitrate_kbps,
            "fps": segment.fps,
            "resolution": f"{segment.width}x{segment.height}",
            **_quantiser(segment),
        }
        for segment, duration_s in zip(segments, durations_s, strict=True)
        if duration_s
    ]


def _quantiser(segment: Segment) -> dict[str, float]:
    """Returns the keys that only the extended score and AVQBits read, as far as they are known."""
    known = {"qp": segment.qp, "bit_depth": segment.bit_depth}
    return {key: value for key, value in known.items() if value is not None}


def _audio_track(segments: tuple[Segment, ...], video_durations_s: list[float]) -> list[dict[str, Any]]:
    durations_s = whole_frame_durations(video_durations_s, [AUDIO_RATE] * len(segments))
    track = []
    for segment, duration_s in zip(segments, durations_s, strict=True):
        if duration_s:
            codec, kbps = _audio_near(segment, segments)
            track.append({"start": segment.start_s, "duration": duration_s, "codec": codec, "bitrate": kbps})
    return track


def _audio_near(segment: Segment, segments: tuple[Segment, ...]) -> tuple[str, float]:
    """Returns the audio codec and bitrate of the segment, or else of the nearest one that has audio.

    A sound track often ends a moment before the picture.
    """
    source = segment
    if not segment.audio_codec:
        with_audio = (other for other in segments if other.audio_codec)
        source = min(with_audio, key=lambda other: abs(other.start_s - segment.start_s), default=segment)
    if source.audio_codec is None or source.audio_bitrate_kbps is None:
        return _ASSUMED_AUDIO
    return source.audio_codec, source.audio_bitrate_kbps
