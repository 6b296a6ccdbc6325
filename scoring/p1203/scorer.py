"""Defines `Scorer`, the steps from documents to scores that all models share.

A document is one session's input in P.1203's JSON format. A single score is a batch of one.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.p1203.records import DocumentError, SecondScores
from scoring.p1203.sampling import SampledDocument, score_seconds
from scoring.p1203.scope import duration_limits
from scoring.p1203.series import Floats
from scoring.p1203.windows import NON_STANDARD, check_window, cut

# Enough media per chunk to spread NumPy's cost per call, and little enough to stay in the CPU's cache.
CHUNK_SECONDS = 20_000
SESSION_OVERHEAD_SECONDS = 10  # what any session takes in memory, as seconds of media


@dataclass(frozen=True, eq=False)
class Score:
    """The scores of one session, each from 1 to 5, under P.1203's names for them.

    Attributes:
        o21: The audio quality of each second. It is empty without audio.
        o22: The video quality of each second.
        o34: The audiovisual quality of each second.
        o23: The session's quality as far as stalls go.
        o35: The session's audiovisual quality.
        o46: The session's MOS.
        model: The name of what made the score.
        scope: A sentence for each limit of validity that the session violates, and for each assumption.
        basis: Whether the extended score knew the quantiser. It is None for the other models.
    """

    o21: Floats
    o22: Floats
    o34: Floats
    o23: float
    o35: float
    o46: float
    model: str
    scope: tuple[str, ...]
    basis: Literal["qp", "metadata"] | None = None


@dataclass(frozen=True)
class Window:
    """The score of the piece of a session from `start_s` to `end_s` of media time."""

    start_s: int
    end_s: int
    score: Score


class Totals(NamedTuple):
    """The outputs of integration, with an entry for each session. They are named as in `Score`."""

    o34: list[Floats]
    o23: Floats
    o35: Floats
    o46: Floats


class Scorer(ABC):
    """Scores documents by one model. A subclass says how to sample, score each second and integrate.

    Attributes:
        name: What is stored with each score, to say what made it.
    """

    name: str

    def score(self, document: Mapping[str, Any]) -> Score:
        """Scores one session, or raises a DocumentError that names the wrong field."""
        return self._score_chunk([self.sample(document)])[0]

    def score_batch(self, documents: Iterable[Mapping[str, Any]]) -> list[Score]:
        """Scores many sessions, far faster than `score` in a loop, and returns their scores in order.

        Raises:
            DocumentError: The message gives the index of the first bad document.
        """
        return list(self.score_each(self._sample_each(documents)))

    def score_each(self, sessions: Iterable[SampledDocument]) -> Iterator[Score]:
        """Yields each session's score. It works in chunks, so memory does not grow with their number."""
        chunk: list[SampledDocument] = []
        seconds = 0.0
        for sampled in sessions:
            chunk.append(sampled)
            seconds += sampled.document.stated_s + len(sampled.document.stalls) + SESSION_OVERHEAD_SECONDS
            if seconds >= CHUNK_SECONDS:
                yield from self._score_chunk(chunk)
                chunk, seconds = [], 0.0
        if chunk:
            yield from self._score_chunk(chunk)

    def score_windows(self, document: Mapping[str, Any], window_s: int) -> list[Window]:
        """Cuts a session into windows of `window_s` seconds of media, and scores each on its own.

        The last window takes what is left.

        Raises:
            DocumentError: The document is wrong, or `window_s` is not from 30 to 300.
        """
        check_window(window_s)
        sampled = self.sample(document)
        [whole] = score_seconds([sampled], self.video_quality)
        spans = [(start, min(start + window_s, whole.seconds)) for start in range(0, whole.seconds, window_s)]
        pieces = [cut(whole, start, end) for start, end in spans]
        media_notes = self.media_notes(sampled)
        scopes = [(NON_STANDARD, *self.duration_notes(piece), *media_notes) for piece in pieces]
        scores = self._scores([sampled] * len(pieces), pieces, scopes)
        return [Window(start, end, score) for (start, end), score in zip(spans, scores, strict=True)]

    @abstractmethod
    def sample(self, document: Mapping[str, Any]) -> SampledDocument:
        """Checks and samples a document. Whatever passes this without a DocumentError can be scored."""

    @abstractmethod
    def video_quality(self, samples: Floats, handheld: NDArray[np.bool_]) -> Floats:
        """Returns O.22 for each column of the rows that `sample` made."""

    @abstractmethod
    def integrate(self, sessions: Sequence[SecondScores]) -> Totals:
        """Combines the scores of each second and the stalls into each session's scores."""

    @abstractmethod
    def media_notes(self, sampled: SampledDocument) -> list[str]:
        """Returns the scope's sentences on the media, and on what was assumed."""

    def duration_notes(self, per_second: SecondScores) -> list[str]:
        """Returns the scope's sentences on the session's length."""
        return duration_limits(per_second)

    def basis(self, sampled: SampledDocument) -> Literal["qp", "metadata"] | None:
        """Returns `Score.basis`."""
        return None

    def _sample_each(self, documents: Iterable[Mapping[str, Any]]) -> Iterator[SampledDocument]:
        for index, document in enumerate(documents):
            try:
                yield self.sample(document)
            except DocumentError as error:
                raise DocumentError(f"documents[{index}]: {error}") from None

    def _score_chunk(self, chunk: Sequence[SampledDocument]) -> list[Score]:
        sessions = score_seconds(chunk, self.video_quality)
        scopes = [
            (*self.duration_notes(per_second), *self.media_notes(sampled))
            for sampled, per_second in zip(chunk, sessions, strict=True)
        ]
        return self._scores(chunk, sessions, scopes)

    def _scores(
        self,
        chunk: Sequence[SampledDocument],
        sessions: Sequence[SecondScores],
        scopes: Sequence[tuple[str, ...]],
    ) -> list[Score]:
        totals = self.integrate(sessions)
        o23s, o35s, o46s = totals.o23.tolist(), totals.o35.tolist(), totals.o46.tolist()
        return [
            Score(
                _read_only(session.o21),
                _read_only(session.o22),
                _read_only(o34),
                o23,
                o35,
                o46,
                self.name,
                scope,
                self.basis(sampled),
            )
            for sampled, session, scope, o34, o23, o35, o46 in zip(
                chunk, sessions, scopes, totals.o34, o23s, o35s, o46s, strict=True
            )
        ]


def _read_only(values: Floats) -> Floats:
    """Returns a read-only copy. A view would keep its whole chunk alive."""
    copy = values.copy()
    copy.setflags(write=False)
    return copy
