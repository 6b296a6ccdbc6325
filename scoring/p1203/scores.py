"""Scores documents, each of which is one session's input to P.1203. A single score is a batch of one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scoring.p1203.integration import integrate
from scoring.p1203.model import Model, load_model
from scoring.p1203.records import DocumentError, SecondScores
from scoring.p1203.sampling import SampledDocument, sample_document, score_seconds
from scoring.p1203.scope import session_scope
from scoring.p1203.series import Floats

# Enough media per chunk to spread NumPy's cost per call, and little enough to stay in the CPU's cache.
CHUNK_SECONDS = 20_000
SESSION_OVERHEAD_SECONDS = 10  # what any session takes in memory, as seconds of media


@dataclass(frozen=True, eq=False)
class Score:
    """The outputs of P.1203 for one session, each from 1 to 5.

    Attributes:
        o21: The audio quality of each second. It is empty without audio.
        o22: The video quality of each second.
        o34: The audiovisual quality of each second.
        o23: The session's quality as far as stalls go.
        o35: The session's audiovisual quality.
        o46: The session's MOS.
        model: The name of what made the score.
        scope: A sentence for each limit of validity that the session violates, and for each assumption.
    """

    o21: Floats
    o22: Floats
    o34: Floats
    o23: float
    o35: float
    o46: float
    model: str
    scope: tuple[str, ...]


def score(document: Mapping[str, Any], model: Model | None = None) -> Score:
    """Scores one session with P.1203 in Mode 0.

    Args:
        document: The session in the JSON format of the reference implementation, itu-p1203.
        model: The standard's decision trees, or our approximation. By default `load_model` is called each
            time.

    Raises:
        DocumentError: A field is wrong. The message names it.
    """
    return _score_chunk([sample_document(document)], model or load_model())[0]


def score_batch(documents: Sequence[Mapping[str, Any]], model: Model | None = None) -> list[Score]:
    """Scores many sessions, far faster than `score` in a loop, and returns their scores in order.

    Raises:
        DocumentError: The message gives the index of the first bad document.
    """
    return list(score_each(_sampled(documents), model or load_model()))


def score_each(sessions: Iterable[SampledDocument], model: Model) -> Iterator[Score]:
    """Yields each session's score. It works a chunk at a time, so memory does not grow with their number."""
    chunk: list[SampledDocument] = []
    seconds = 0.0
    for sampled in sessions:
        chunk.append(sampled)
        seconds += sampled.document.stated_s + len(sampled.document.stalls) + SESSION_OVERHEAD_SECONDS
        if seconds >= CHUNK_SECONDS:
            yield from _score_chunk(chunk, model)
            chunk, seconds = [], 0.0
    if chunk:
        yield from _score_chunk(chunk, model)


def integrate_scores(
    sessions: Sequence[SecondScores], scopes: Sequence[tuple[str, ...]], model: Model
) -> list[Score]:
    """Turns the scores of each second into a `Score` for each session, with the scope that is passed."""
    integrated = integrate(sessions)
    o23s, o35s = integrated.o23.tolist(), integrated.o35.tolist()
    o46s = integrated.o46(model.predict).tolist()
    return [
        Score(
            _read_only(session.o21),
            _read_only(session.o22),
            _read_only(o34),
            o23,
            o35,
            o46,
            model.name,
            scope,
        )
        for session, scope, o34, o23, o35, o46 in zip(
            sessions, scopes, integrated.o34, o23s, o35s, o46s, strict=True
        )
    ]


def _sampled(documents: Iterable[Mapping[str, Any]]) -> Iterator[SampledDocument]:
    for index, document in enumerate(documents):
        try:
            yield sample_document(document)
        except DocumentError as error:
            raise DocumentError(f"documents[{index}]: {error}") from None


def _score_chunk(chunk: Sequence[SampledDocument], model: Model) -> list[Score]:
    sessions = score_seconds(chunk)
    scopes = [
        session_scope(sampled.document, per_second)
        for sampled, per_second in zip(chunk, sessions, strict=True)
    ]
    return integrate_scores(sessions, scopes, model)


def _read_only(values: Floats) -> Floats:
    """Returns a read-only copy. A view would keep its whole chunk alive."""
    copy = values.copy()
    copy.setflags(write=False)
    return copy
