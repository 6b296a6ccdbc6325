"""Scores documents. A single score is a batch of one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scoring.p1203.integration import integrate
from scoring.p1203.model import Model, load_model
from scoring.p1203.scope import session_scope
from scoring.p1203.series import Floats
from scoring.p1203.session import DocumentError, SecondScores
from scoring.p1203.timeline import Sampled, prepare, timelines

# Enough media per chunk to spread NumPy's cost per call, and little enough to stay in the CPU's cache.
CHUNK_SECONDS = 20_000
SESSION_OVERHEAD_SECONDS = 10  # what any session takes in memory, as seconds of media


@dataclass(frozen=True, eq=False)
class Score:
    o21: Floats  # audio quality per second; empty without audio
    o22: Floats  # video quality per second
    o34: Floats  # audiovisual quality per second
    o23: float  # stalling
    o35: float  # audiovisual quality of the session
    o46: float  # the session's MOS
    model: str
    scope: tuple[str, ...]  # the limits of validity that the session violates, and what was assumed


def score(document: Mapping[str, Any], model: Model | None = None) -> Score:
    """Scores one document in the reference's JSON format, or raises InputError."""
    return _score_chunk([prepare(document)], model or load_model())[0]


def score_batch(documents: Sequence[Mapping[str, Any]], model: Model | None = None) -> list[Score]:
    """The scores of all documents in order, or an InputError that gives the first bad one's index."""
    return list(score_each(_sampled(documents), model or load_model()))


def score_each(sessions: Iterable[Sampled], model: Model) -> Iterator[Score]:
    """Works a chunk at a time, so that memory does not grow with the number of sessions."""
    chunk: list[Sampled] = []
    seconds = 0.0
    for one in sessions:
        chunk.append(one)
        seconds += one.session.stated_s + len(one.session.stalls) + SESSION_OVERHEAD_SECONDS
        if seconds >= CHUNK_SECONDS:
            yield from _score_chunk(chunk, model)
            chunk, seconds = [], 0.0
    if chunk:
        yield from _score_chunk(chunk, model)


def score_timelines(
    lines: Sequence[SecondScores], scopes: Sequence[tuple[str, ...]], model: Model
) -> list[Score]:
    result = integrate(lines)
    columns = result.o34, result.o23.tolist(), result.o35.tolist(), result.o46(model.predict).tolist()
    return [
        Score(_frozen(line.o21), _frozen(line.o22), _frozen(o34), o23, o35, o46, model.name, scope)
        for line, scope, o34, o23, o35, o46 in zip(lines, scopes, *columns, strict=True)
    ]


def _sampled(documents: Iterable[Mapping[str, Any]]) -> Iterator[Sampled]:
    for index, document in enumerate(documents):
        try:
            yield prepare(document)
        except DocumentError as error:
            raise DocumentError(f"documents[{index}]: {error}") from None


def _score_chunk(chunk: Sequence[Sampled], model: Model) -> list[Score]:
    lines = timelines(chunk)
    scopes = [session_scope(one.session, line) for one, line in zip(chunk, lines, strict=True)]
    return score_timelines(lines, scopes, model)


def _frozen(values: Floats) -> Floats:
    """A read-only copy; a view would keep its whole chunk alive."""
    copy = values.copy()
    copy.setflags(write=False)
    return copy
