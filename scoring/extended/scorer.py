"""Gives documents in P.1203's JSON format their extended score."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from scoring.avqbits.sampling import VideoSamples, sample_video
from scoring.avqbits.scorer import coding_limits
from scoring.extended import equations
from scoring.p1203.document import parse_document
from scoring.p1203.integration import join_sessions
from scoring.p1203.records import SecondScores
from scoring.p1203.sampling import SampledDocument, sample_audio
from scoring.p1203.scope import assumed_display, unequal_tracks
from scoring.p1203.scorer import Scorer, Totals
from scoring.p1203.series import Floats

# Scores are stored under this name: raise the number with any change that moves a score.
NAME = "qoelab-extended-v1"


class ExtendedScorer(Scorer):
    """Scores by the extended model, with the bundled coefficients unless others are given.

    It uses the `qp` of each segment that has one, and the metadata alone of the others.
    """

    name = NAME

    def __init__(self, coefficients: equations.Coefficients | None = None) -> None:
        self.coefficients = coefficients or equations.read_coefficients()

    def sample(self, document: Mapping[str, Any]) -> SampledDocument:
        parsed = parse_document(document)
        segments = parsed.video_segments("the extended score")
        samples = sample_video(parsed, segments, with_qp=True)
        notes = coding_limits(parsed, segments)
        qp = VideoSamples(*samples).qp
        if 0 < (unknown_s := np.isnan(qp).sum()) < len(qp):
            notes.append(f"The QP of {unknown_s} of {len(qp)} s is unknown; those were scored from metadata.")
        if parsed.video_facts.assumed_display:
            notes.append(assumed_display(parsed.video_facts.assumed_display))
        return SampledDocument(parsed, sample_audio(parsed), samples, tuple(notes))

    def video_quality(self, samples: Floats, handheld: NDArray[np.bool_]) -> Floats:
        impairments = equations.impairments_of(VideoSamples(*samples), handheld)
        return equations.picture_quality(impairments, self.coefficients)

    def integrate(self, sessions: Sequence[SecondScores]) -> Totals:
        joined = join_sessions(sessions)
        quality = equations.audiovisual_quality(joined.o22, joined.o21, self.coefficients)
        pooled = equations.pool_quality(joined.overlap, quality, self.coefficients)
        index = equations.stall_index(joined.stalls, self.coefficients)
        return Totals(
            joined.overlap.split(quality), 1 + 4 * index, pooled, equations.session_mos(pooled, index)
        )

    def media_notes(self, sampled: SampledDocument) -> list[str]:
        return [*sampled.notes, *sampled.document.assumptions]

    def duration_notes(self, per_second: SecondScores) -> list[str]:
        notes = unequal_tracks(per_second)
        if per_second.seconds > equations.MAX_RATED_S:
            notes.append(f"The session is longer than any that viewers rated ({per_second.seconds} s).")
        return notes

    def basis(self, sampled: SampledDocument) -> Literal["qp", "metadata"]:
        """Returns "qp" if the QP of at least half of the seconds is known."""
        assert sampled.video is not None
        return "metadata" if np.isnan(VideoSamples(*sampled.video).qp).mean() > 0.5 else "qp"
