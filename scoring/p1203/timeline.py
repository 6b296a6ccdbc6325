"""From sessions to their audio and video scores per second."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoring.p1203.audio import audio_quality
from scoring.p1203.clock import AUDIO_RATE, MAX_RATE, Clock
from scoring.p1203.document import read_session
from scoring.p1203.series import Floats, Ints, Layout
from scoring.p1203.session import AudioSegments, DocumentError, ParsedDocument, SecondScores, VideoSegments
from scoring.p1203.video import Pictures, video_quality


@dataclass(frozen=True)
class Sampled:
    """A session with the model's inputs for each second: a row per field, none for given scores."""

    session: ParsedDocument
    sounds: Floats | None
    pictures: Floats | None


def prepare(document: Mapping[str, Any]) -> Sampled:
    """The steps that can refuse a document, with InputError. What they pass can be scored."""
    return sample(read_session(document))


def sample(session: ParsedDocument) -> Sampled:
    sounds = pictures = None
    if isinstance(audio := session.audio, AudioSegments):
        clock = Clock(audio.duration_s, np.full(len(audio.duration_s), AUDIO_RATE))
        sounds = np.array([audio.bitrate_kbps, audio.codec])[:, _segments(clock, "I11", audio.duration_s)]
    if isinstance(video := session.video, VideoSegments):
        fps = np.minimum(video.fps, MAX_RATE)
        clock = Clock(video.duration_s, fps)
        fields = [video.bitrate_kbps, fps, video.coded_pixels, video.display_pixels, video.codec]
        pictures = np.array(fields)[:, _segments(clock, "I13", video.duration_s)]
        if video.run[-1] < len(video.run):  # some run spans several segments
            pictures[0] = clock.windowed_bitrates(video.bitrate_kbps, video.run)
    return Sampled(session, sounds, pictures)


def timelines(batch: Sequence[Sampled], **video_impairments: bool) -> list[SecondScores]:
    """The keywords are those of `video_quality`."""
    o21s, o22s = iter(_audio_scores(batch)), iter(_video_scores(batch, video_impairments))
    results = []
    for one in batch:
        audio, video = one.session.audio, one.session.video
        o21 = next(o21s) if isinstance(audio, AudioSegments) else audio
        o22 = next(o22s) if isinstance(video, VideoSegments) else video
        # A session that ends while stalled has that stall in the fraction after the last sample.
        end_s = SecondScores(o21, o22, []).seconds
        stalls = [(min(position_s, end_s), length_s) for position_s, length_s in one.session.stalls]
        results.append(SecondScores(o21, o22, stalls))
    return results


def _segments(clock: Clock, track: str, durations_s: Floats) -> Ints:
    if not len(clock.segments):
        raise DocumentError(
            f"{track}.segments must hold at least 1 s of whole frames, got {durations_s.sum():g} s"
        )
    return clock.segments


def _audio_scores(batch: Sequence[Sampled]) -> list[Floats]:
    tracks = [one.sounds for one in batch if one.sounds is not None]
    if not tracks:
        return []
    bitrate_kbps, codec = np.concatenate(tracks, axis=1)
    layout = Layout(np.array([track.shape[1] for track in tracks]))
    return layout.split(audio_quality(bitrate_kbps, codec.astype(np.intp)))


def _video_scores(batch: Sequence[Sampled], impairments: dict[str, bool]) -> list[Floats]:
    tracks = [one.pictures for one in batch if one.pictures is not None]
    if not tracks:
        return []
    bitrate_kbps, fps, coded, display, codec = np.concatenate(tracks, axis=1)
    layout = Layout(np.array([track.shape[1] for track in tracks]))
    handheld = np.array([one.session.handheld for one in batch if one.pictures is not None])
    pictures = Pictures(bitrate_kbps, fps, coded, display, codec.astype(np.intp), handheld[layout.owner])
    return layout.split(video_quality(pictures, **impairments))
