"""Samples a document's tracks once a second, and computes the audio and video quality of each sample.

A document is one session's input to P.1203, in JSON. O.21 is audio quality, and O.22 video quality.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.p1203.audio import audio_quality
from scoring.p1203.clock import AUDIO_RATE, MAX_RATE, Clock
from scoring.p1203.document import parse_document
from scoring.p1203.records import AudioSegments, DocumentError, ParsedDocument, SecondScores, VideoSegments
from scoring.p1203.series import Floats, RaggedLayout
from scoring.p1203.video import Pictures, video_quality

# Takes the rows of `SampledDocument.video`, and whether each second is on a handheld device. Returns O.22.
VideoModel = Callable[[Floats, NDArray[np.bool_]], Floats]


@dataclass(frozen=True)
class SampledDocument:
    """A document with the model's inputs for each second.

    Each array has a column for each second. It is None where the document has no segments for the track.

    Attributes:
        audio: Two rows: the bitrate and the codec.
        video: The video model's inputs. Mode 0 has five rows: the bitrate, the frame rate, the coded pixels,
            the display's pixels and the codec.
        notes: Sentences for the score's scope, on what this sampling had to leave out.
    """

    document: ParsedDocument
    audio: Floats | None
    video: Floats | None
    notes: tuple[str, ...] = ()


def sample_document(document: Mapping[str, Any]) -> SampledDocument:
    """Checks and samples a document. Whatever passes this without a DocumentError can be scored."""
    return sample(parse_document(document))


def sample(document: ParsedDocument) -> SampledDocument:
    """Looks up the segment that plays in each second. A track shorter than 1 s raises a DocumentError."""
    audio = sample_audio(document)
    video = _sample_video(document.video) if isinstance(document.video, VideoSegments) else None
    return SampledDocument(document, audio, video)


def p1203_video(samples: Floats, handheld: NDArray[np.bool_], **impairments: bool) -> Floats:
    """Is P.1203's `VideoModel`. The keywords are those of `video_quality`."""
    bitrate_kbps, fps, coded, display, codec, *coding_loss = samples
    pictures = Pictures(bitrate_kbps, fps, coded, display, codec.astype(np.intp), handheld, *coding_loss)
    return video_quality(pictures, **impairments)


def score_seconds(
    batch: Sequence[SampledDocument], video_model: VideoModel = p1203_video
) -> list[SecondScores]:
    """Returns each session's O.21 and O.22 with its stalls."""
    o21s, o22s = iter(_audio_scores(batch)), iter(_video_scores(batch, video_model))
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


def sample_audio(document: ParsedDocument) -> Floats | None:
    """Returns the rows of `SampledDocument.audio`."""
    audio = document.audio
    if not isinstance(audio, AudioSegments):
        return None
    clock = Clock(audio.duration_s, np.full(len(audio.duration_s), AUDIO_RATE))
    check_length(clock, "I11", audio.duration_s)
    return np.array([audio.bitrate_kbps, audio.codec])[:, clock.segments]


def video_clock(video: VideoSegments) -> Clock:
    """Returns the clock of a video track, which must last at least 1 s."""
    clock = Clock(video.duration_s, np.minimum(video.fps, MAX_RATE))
    check_length(clock, "I13", video.duration_s)
    return clock


def _sample_video(video: VideoSegments) -> Floats:
    clock, fps = video_clock(video), np.minimum(video.fps, MAX_RATE)
    fields = [video.bitrate_kbps, fps, video.coded_pixels, video.display_pixels, video.codec]
    samples = np.array(fields)[:, clock.segments]
    # A run is a series of segments of one representation, and runs are numbered from 1. With fewer runs than
    # segments, some run spans several, and the bitrate is averaged within each run.
    if video.run[-1] < len(video.run):
        samples[0] = clock.windowed_bitrates(video.bitrate_kbps, video.run)
    return samples


def check_length(clock: Clock, track: str, durations_s: Floats) -> None:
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


def _video_scores(batch: Sequence[SampledDocument], video_model: VideoModel) -> list[Floats]:
    tracks = [sampled.video for sampled in batch if sampled.video is not None]
    if not tracks:
        return []
    layout = RaggedLayout(np.array([track.shape[1] for track in tracks]))
    handheld = np.array([sampled.document.handheld for sampled in batch if sampled.video is not None])
    return layout.split(video_model(np.concatenate(tracks, axis=1), handheld[layout.owner]))
