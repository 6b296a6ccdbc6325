"""Samples a document's tracks once a second, and computes the audio and video quality of each sample.

A document is one session's input to P.1203, in JSON. O.21 is audio quality, and O.22 video quality.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scoring.p1203.audio import audio_quality
from scoring.p1203.clock import AUDIO_RATE, MAX_RATE, Clock
from scoring.p1203.document import parse_document
from scoring.p1203.records import AudioSegments, DocumentError, ParsedDocument, SecondScores, VideoSegments
from scoring.p1203.series import Floats, RaggedLayout
from scoring.p1203.video import Pictures, video_quality


@dataclass(frozen=True)
class SampledDocument:
    """A document with the model's inputs for each second.

    Each array has a column for each second. It is None where the document has no segments for the track.

    Attributes:
        audio: Two rows: the bitrate and the codec.
        video: Five rows: the bitrate, the frame rate, the coded pixels, the display's pixels and the codec.
    """

    document: ParsedDocument
    audio: Floats | None
    video: Floats | None


def sample_document(document: Mapping[str, Any]) -> SampledDocument:
    """Checks and samples a document. Whatever passes this without a DocumentError can be scored."""
    return sample(parse_document(document))


def sample(document: ParsedDocument) -> SampledDocument:
    """Looks up the segment that plays in each second. A track shorter than 1 s raises a DocumentError."""
    audio = _sample_audio(document.audio) if isinstance(document.audio, AudioSegments) else None
    video = _sample_video(document.video) if isinstance(document.video, VideoSegments) else None
    return SampledDocument(document, audio, video)


def score_seconds(batch: Sequence[SampledDocument], **video_impairments: bool) -> list[SecondScores]:
    """Returns each session's O.21 and O.22 with its stalls. The keywords are those of `video_quality`."""
    o21s, o22s = iter(_audio_scores(batch)), iter(_video_scores(batch, video_impairments))
    results = []
    for sampled in batch:
        audio, video = sampled.document.audio, sampled.document.video
        o21 = next(o21s) if isinstance(audio, AudioSegments) else audio
        o22 = next(o22s) if isinstance(video, VideoSegments) else video
        # If a session ends while stalled, that stall lies after the last whole second. It is moved back to
        # that second, so that it still counts.
        end_s = SecondScores(o21, o22, []).seconds
        stalls = [(min(position_s, end_s), length_s) for position_s, length_s in sampled.document.stalls]
        results.append(SecondScores(o21, o22, stalls))
    return results


def _sample_audio(audio: AudioSegments) -> Floats:
    clock = Clock(audio.duration_s, np.full(len(audio.duration_s), AUDIO_RATE))
    _check_length(clock, "I11", audio.duration_s)
    return np.array([audio.bitrate_kbps, audio.codec])[:, clock.segments]


def _sample_video(video: VideoSegments) -> Floats:
    fps = np.minimum(video.fps, MAX_RATE)
    clock = Clock(video.duration_s, fps)
    _check_length(clock, "I13", video.duration_s)
    fields = [video.bitrate_kbps, fps, video.coded_pixels, video.display_pixels, video.codec]
    samples = np.array(fields)[:, clock.segments]
    # A run is a series of segments of one representation, and runs are numbered from 1. With fewer runs than
    # segments, some run spans several, and the bitrate is averaged within each run.
    if video.run[-1] < len(video.run):
        samples[0] = clock.windowed_bitrates(video.bitrate_kbps, video.run)
    return samples


def _check_length(clock: Clock, track: str, durations_s: Floats) -> None:
    if not len(clock.segments):
        raise DocumentError(
            f"{track}.segments must hold at least 1 s of whole frames, got {durations_s.sum():g} s"
        )


def _audio_scores(batch: Sequence[SampledDocument]) -> list[Floats]:
    tracks = [sampled.audio for sampled in batch if sampled.audio is not None]
    if not tracks:
        return []
    bitrate_kbps, codec = np.concatenate(tracks, axis=1)
    layout = RaggedLayout(np.array([track.shape[1] for track in tracks]))
    return layout.split(audio_quality(bitrate_kbps, codec.astype(np.intp)))


def _video_scores(batch: Sequence[SampledDocument], impairments: dict[str, bool]) -> list[Floats]:
    tracks = [sampled.video for sampled in batch if sampled.video is not None]
    if not tracks:
        return []
    bitrate_kbps, fps, coded, display, codec = np.concatenate(tracks, axis=1)
    layout = RaggedLayout(np.array([track.shape[1] for track in tracks]))
    handheld = np.array([sampled.document.handheld for sampled in batch if sampled.video is not None])
    pictures = Pictures(bitrate_kbps, fps, coded, display, codec.astype(np.intp), handheld[layout.owner])
    return layout.split(video_quality(pictures, **impairments))
