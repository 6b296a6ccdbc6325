"""Scores documents with P.1203. A document is one session's input, in the reference's JSON format."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.p1203.document import parse_document
from scoring.p1203.frame_modes import sample_frames
from scoring.p1203.integration import integrate
from scoring.p1203.model import Model, load_model
from scoring.p1203.records import SecondScores
from scoring.p1203.sampling import SampledDocument, p1203_video, sample_document
from scoring.p1203.scope import media_limits
from scoring.p1203.scorer import Score, Scorer, Totals, Window
from scoring.p1203.series import Floats
from storage.errors import InputError

MODES = (0, 1, 3)


class P1203Scorer(Scorer):
    """Scores by P.1203 in one mode. `score` describes the arguments."""

    family = "p1203"

    def __init__(self, model: Model | None = None, mode: int = 0) -> None:
        if isinstance(mode, bool) or mode not in MODES:
            raise InputError(f"`mode=` must be 0, 1 or 3, got {mode!r}")
        self.model = model or load_model()
        self.mode = mode
        self.name = self.model.name_with(f"{self.family}-mode{mode}")

    def sample(self, document: Mapping[str, Any]) -> SampledDocument:
        if self.mode == 0:
            return sample_document(document)
        return sample_frames(parse_document(document), self.mode)

    def video_quality(self, samples: Floats, handheld: NDArray[np.bool_]) -> Floats:
        return p1203_video(samples, handheld)

    def integrate(self, sessions: Sequence[SecondScores]) -> Totals:
        integrated = integrate(sessions)
        return Totals(integrated.o34, integrated.o23, integrated.o35, integrated.o46(self.model.predict))

    def media_notes(self, sampled: SampledDocument) -> list[str]:
        return [*media_limits(sampled.document, self.mode), *sampled.notes]


def score(document: Mapping[str, Any], model: Model | None = None, *, mode: int = 0) -> Score:
    """Scores one session with P.1203.

    Args:
        document: The session in the JSON format of the reference implementation, itu-p1203.
        model: The standard's decision trees, or our approximation. By default `load_model` is called each
            time.
        mode: 0 reads the segments' metadata, 1 also the size of each frame, and 3 each frame's QP.

    Raises:
        DocumentError: A field is wrong. The message names it.
    """
    return P1203Scorer(model, mode).score(document)


def score_batch(
    documents: Sequence[Mapping[str, Any]], model: Model | None = None, *, mode: int = 0
) -> list[Score]:
    """Scores many sessions with P.1203. See `Scorer.score_batch`."""
    return P1203Scorer(model, mode).score_batch(documents)


def score_windows(
    document: Mapping[str, Any], window_s: int, model: Model | None = None, *, mode: int = 0
) -> list[Window]:
    """Scores a long session piece by piece with P.1203. See `Scorer.score_windows`."""
    return P1203Scorer(model, mode).score_windows(document, window_s)
