"""Labels a session with its P.1203 score."""

from dataclasses import replace
from typing import Any

from scoring.p1203 import DocumentError, Losses, Model, explain, score, whole_frame_durations
from scoring.p1203.clock import AUDIO_RATE
from scoring.p1203.model import STANDIN_NAME, TREES_PREFIX, standin_model
from storage.session import Second, Segment, Session

_ASSUMED_AUDIO = ("aaclc", 128.0)
_ASSUMED_AUDIO_NOTE = "Audio could not be measured; AAC-LC at 128 kbit/s is assumed."
SCORES = ("mos", "coding_quality", "stalling_quality")


def label(session: Session, model: Model, *, has_sound: bool) -> Session:
    """The session with its scores. Every segment must have its bitrate."""
    assumed = has_sound and not any(segment.audio_codec for segment in session.segments)
    try:
        result = score(_document(session, has_sound=has_sound), model)
    except DocumentError as error:
        return unlabelled(session, f"P.1203 cannot score it: {error}")
    audio = result.o21.tolist() or [None] * len(result.o34)
    qualities = zip(audio, result.o22.tolist(), result.o34.tolist(), strict=False)
    return replace(
        session,
        mos=result.o46,
        mos_model=result.model,
        mos_scope=(*result.scope, *([_ASSUMED_AUDIO_NOTE] if assumed else [])),
        coding_quality=result.o35,
        stalling_quality=result.o23,
        seconds=tuple(Second(second, *values) for second, values in enumerate(qualities)),
    )


def rescore(session: Session, model: Model) -> Session:
    """From its stored segments and stalls. Notes on how it was measured stay."""
    if session.mos is None or not session.segments:
        return session
    again = label(session, model, has_sound=_has_sound(session))
    notes = tuple(dict.fromkeys((*session.mos_scope, *again.mos_scope)))
    return replace(again, mos_scope=notes) if "mos" not in again.unknown else session


def has_exact_score(session: Session) -> bool:
    """Returns whether the session's MOS comes from P.1203's trees, and not from their stand-in."""
    return (session.mos_model or "").startswith(TREES_PREFIX)


def _has_sound(scored: Session) -> bool:
    if scored.seconds:
        return scored.seconds[0].audio_quality is not None
    # Retention has dropped the scores of each second.
    return _ASSUMED_AUDIO_NOTE in scored.mos_scope or any(each.audio_codec for each in scored.segments)


def unlabelled(session: Session, reason: str) -> Session:
    return replace(session, unknown=session.unknown | dict.fromkeys(SCORES, reason))


def p1203_input(session: Session) -> dict[str, Any]:
    """The document, in the reference's JSON format, that gave a scored session its MOS."""
    return _document(session, has_sound=_has_sound(session))


def explain_session(session: Session, model: Model) -> Losses | None:
    """None where the session has no MOS, or has it from a model that is not at hand."""
    if session.mos_model == model.name:
        return explain(p1203_input(session), model)
    return explain(p1203_input(session), standin_model()) if session.mos_model == STANDIN_NAME else None


def scored_size(session: Session) -> str:
    """Returns the size to which P.1203 scales the picture: as shown, or else the display's."""
    if session.shown_width_px and session.shown_height_px:
        return f"{session.shown_width_px}x{session.shown_height_px}"
    return f"{session.display_width_px}x{session.display_height_px}"


def _document(session: Session, *, has_sound: bool) -> dict[str, Any]:
    segments = session.segments
    durations_s = [segment.duration_s for segment in segments]
    video_s = whole_frame_durations(durations_s, [segment.fps or 0 for segment in segments])
    video = [
        {
            "start": segment.start_s,
            "duration": duration_s,
            "codec": segment.codec,
            "bitrate": segment.bitrate_kbps,
            "fps": segment.fps,
            "resolution": f"{segment.width}x{segment.height}",
        }
        for segment, duration_s in zip(segments, video_s, strict=True)
        if duration_s
    ]
    audio = []
    if has_sound:
        audio_s = whole_frame_durations(video_s, [AUDIO_RATE] * len(segments))
        for segment, duration_s in zip(segments, audio_s, strict=True):
            codec, kbps = _audio_near(segment, segments)
            if duration_s:
                audio.append(
                    {"start": segment.start_s, "duration": duration_s, "codec": codec, "bitrate": kbps}
                )
    stalls = [[min(stall.position_s, sum(video_s)), stall.duration_s] for stall in session.stalls]
    return {
        "IGen": {
            "device": session.device,
            "displaySize": scored_size(session),
        },
        "I11": {"streamId": 1, "segments": audio},
        "I13": {"streamId": 1, "segments": video},
        # Initial loading is listed even at length 0, or the reference would take the first stall for it.
        "I23": {"streamId": 1, "stalling": [[0, session.startup_delay_s], *stalls]},
    }


def _audio_near(segment: Segment, segments: tuple[Segment, ...]) -> tuple[str, float]:
    """A sound track often ends a moment before the picture."""
    heard = segment
    if not segment.audio_codec:
        with_audio = (other for other in segments if other.audio_codec)
        heard = min(with_audio, key=lambda other: abs(other.start_s - segment.start_s), default=segment)
    if heard.audio_codec is None or heard.audio_bitrate_kbps is None:
        return _ASSUMED_AUDIO
    return heard.audio_codec, heard.audio_bitrate_kbps
